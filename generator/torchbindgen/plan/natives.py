"""The C++ lambda for one overload, and what its parameters and result look like from Python."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torchbindgen.model.cpp_type import REFERENCE, RVALUE_REFERENCE, VOID, CppType
from torchbindgen.model.spec import Class, Parameter, Routine
from torchbindgen.plan import known_types as known
from torchbindgen.plan import names
from torchbindgen.plan.conversions import Conversion, Conversions, Unbindable
from torchbindgen.plan.defaults import python_default
from torchbindgen.plan.output import NEVER_DEFINED, Native

OMITTED = "..."  # what Python passes for a default that only C++ can evaluate


@dataclass(frozen=True)
class Slot:
    """A C++ parameter, as Python fills it."""

    cpp_name: str
    name: str
    type: CppType
    conversion: Conversion
    default: str | None  # Python source
    declaration: str
    argument: str  # what the lambda passes on
    takes_none: bool
    is_lent: bool

    @property
    def annotation(self) -> str:
        return str(self.conversion.accepts)


@dataclass(frozen=True)
class Callee:
    """A C++ overload that can be called."""

    native: Native
    slots: tuple[Slot, ...]
    gives: str
    gives_module: bool
    needs: frozenset[CppType]


@dataclass(frozen=True)
class Target:
    """How a lambda reaches what it calls."""

    call: Callable[[str], str]  # from the arguments to the C++ expression
    receiver: str | None = None  # the declaration of `self`
    creates: bool = False


def callee(conversions: Conversions, routine: Routine, target: Target, name: str) -> Callee:
    if routine.unsupported:
        raise Unbindable(f"C++ marks it as: {routine.unsupported}; wrap it in a plain function")
    if routine.symbol in conversions.catalog.request.undefined:
        raise Unbindable(
            f"declared but {NEVER_DEFINED}; add its file with --source or --link, "
            "or define it under `cpp` in an override"
        )
    slots = _slots(conversions, routine.parameters)
    call = target.call(", ".join(slot.argument for slot in slots))
    result = Conversion(None, "None")
    if target.creates:
        returns, body = "tbg::Created", f"return tbg::created({call});"
    elif routine.returns == VOID:
        returns, body = "tbg::Nothing", f"{call}; return {{}};"
    else:
        result = conversions.of(routine.returns)
        returns, body = str(_returned(conversions, routine, result)), f"return {call};"
    receiver = [target.receiver] if target.receiver else []
    labels = [slot.name + "?" * slot.takes_none for slot in slots]
    native = Native(
        name=name,
        names=" ".join(["self"] * len(receiver) + labels),
        parameters=(*receiver, *(slot.declaration for slot in slots)),
        returns=returns,
        body=body,
        symbol=routine.symbol,
    )
    needs = result.needs.union(*(slot.conversion.needs for slot in slots))
    gives_module = result.modules and conversions.is_shared(routine.returns.decayed)
    return Callee(native, slots, str(result.gives), gives_module, needs)


def _returned(conversions: Conversions, routine: Routine, result: Conversion) -> CppType:
    cpp = routine.returns
    if result.gives is None:
        raise Unbindable(f"the override that maps {cpp.decayed} has no `to_via`")
    is_object = cpp.decayed in conversions.catalog.classes and not known.is_converted(cpp.decayed)
    # Python shows a struct where it lies only if it can keep its owner alive.
    stays_alive = not routine.static or conversions.catalog.is_module(cpp.decayed)
    if cpp.name == REFERENCE and is_object and stays_alive:
        return cpp
    if not result.copyable and cpp.is_reference:
        raise Unbindable(f"it returns a reference to a {cpp.decayed}, which cannot be copied")
    return cpp.decayed


def _slots(conversions: Conversions, parameters: tuple[Parameter, ...]) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    for index, parameter in enumerate(parameters):
        taken = {"self", "torch", "_native", "_rt", *(slot.name for slot in slots)}
        name = names.legal(parameter.name or f"arg{index}", taken)
        # Python has no parameter without a default after one with.
        optional = all(later.default not in (None, "?") for later in parameters[index:])
        has_tensor = any(slot.type == known.TENSOR for slot in slots)
        written = parameter if optional else replace(parameter, default=None)
        slots.append(_slot(conversions, written, name, has_tensor))
    return tuple(slots)


def _slot(conversions: Conversions, parameter: Parameter, name: str, has_tensor: bool) -> Slot:
    cpp, bare = parameter.type, parameter.type.decayed
    conversion = conversions.of(cpp)
    if conversion.accepts is None:
        raise Unbindable(f"the override that maps {bare} has no `from_via`")
    is_struct = isinstance(conversions.catalog.classes.get(bare), Class) and not (
        known.is_converted(bare)
    )
    written_back = is_struct or conversions.is_shared(bare) or bare.name == "std::vector"
    if cpp.is_mutable_reference and not written_back:
        raise Unbindable(f"Python cannot see what C++ writes to `{cpp} {parameter.name}`")
    if cpp.name != REFERENCE and not conversion.copyable:
        raise Unbindable(f"it takes a {bare} by value, which cannot be copied")

    default = parameter.default and python_default(conversions, bare, parameter.default)
    # `const T&` for all that C++ only reads, so that more overloads share one signature.
    declaration, argument = f"{replace(bare, const=True)}& {name}", name
    if cpp.is_mutable_reference:
        declaration = f"{cpp} {name}"
    elif parameter.default and not default and conversion.copyable:
        default, declaration = OMITTED, f"tbg::Omissible<{bare}> {name}"
        argument = f"{name} ? *{name} : tbg::by_default<{bare}>({parameter.default})"
    elif cpp.name == RVALUE_REFERENCE:
        declaration, argument = f"{bare} {name}", f"std::move({name})"
    # Few functions expect their first tensor undefined, and some would crash on it.
    may_be_undefined = bare == known.TENSOR and (has_tensor or default is not None)
    takes_none = default == "None" or may_be_undefined or str(conversion.accepts).endswith("None")
    lent = conversions.is_lent(bare)
    return Slot(
        parameter.name, name, bare, conversion, default, declaration, argument, takes_none, lent
    )

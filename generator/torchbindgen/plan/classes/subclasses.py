"""Which virtual methods a Python subclass can override."""

from collections.abc import Callable, Iterator
from typing import Literal

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import REFERENCE, VOID, CppType
from torchbindgen.model.spec import Class, Parameter, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.parameters import is_output, parameter_names
from torchbindgen.plan.ir.cpp import Virtual
from torchbindgen.plan.types.conversions import Conversions, Unbindable

_TRAIN = Routine(
    name="train", parameters=(Parameter(name="on", type=CppType("bool")),), virtual=True
)


def plan_virtuals(
    conversions: Conversions,
    spec: Class,
    python_name: Callable[[Class, Routine], str | None],
    sealed: dict[str, str],
) -> tuple[Virtual, ...] | None:
    """None if the class needs no subclass in C++. Raises Unbindable if it can have none.

    It adds to `sealed` the names that a subclass would override in vain, each with the reason.
    """
    inventory = conversions.inventory
    if names.is_libtorch(spec.cpp) or spec.final:
        return None
    is_module = inventory.is_module(spec.cpp)
    virtuals, declares_train = [], False
    for owner, routine in _final_overriders(inventory.chain(spec)):
        is_train = is_module and _signature(routine) == _signature(_TRAIN)
        declares_train |= is_train
        if names.is_libtorch(owner.cpp) and not routine.pure:
            continue
        name = "train" if is_train else python_name(owner, routine)
        if routine.final:
            is_intercepted = is_module and routine.name == "forward"
            sealed |= {name: "it is final"} if name and not is_intercepted else {}
            continue
        try:
            if name is None:
                raise Unbindable("it has no name in Python")
            _check(conversions, routine)
        except Unbindable as obstacle:
            if routine.pure:
                raise Unbindable(f"Python cannot define `{routine.name}`: {obstacle}") from None
            sealed |= {name: str(obstacle)} if name else {}
            continue
        is_forward = is_module and routine.name == "forward"
        virtuals.append(
            Virtual(
                owner=owner.cpp,
                routine=routine,
                python=name,
                is_forward=is_forward,
                writes=tuple(_written(conversions, each.type) for each in routine.parameters),
                parameter_names=tuple(parameter_names(conversions, spec.cpp, routine)),
            )
        )
    for virtual in virtuals:  # another overload can be overridden
        sealed.pop(virtual.python, None)
    # A base without a spec could have pure methods. The standard library's usual bases have none.
    unknown = [
        base
        for base in spec.bases
        if base not in inventory.classes and base != known.MODULE and base.namespace != "std"
    ]
    if spec.abstract and unknown:
        raise Unbindable(f"its base {unknown[0]} has no spec")
    has_protected = any(routine.access == "protected" for routine in spec.constructors)
    if not (virtuals or spec.abstract or has_protected):
        return None
    if is_module and not declares_train:
        virtuals.append(Virtual(owner=spec.cpp, routine=_TRAIN, python="train", writes=("",)))
    return tuple(virtuals)


def guards_clone(chain: list[Class]) -> bool:
    """Whether `clone` is Cloneable's, which constructs the C++ class and not the subclass."""
    is_cloneable = any(base.name == "torch::nn::Cloneable" for base in chain[0].bases)
    return is_cloneable and not any(m.name == "clone" for owner in chain for m in owner.methods)


def _written(conversions: Conversions, cpp: CppType) -> Literal["output", "in place", ""]:
    if is_output(conversions, cpp):
        return "output"
    is_converted = cpp.decayed.name == "std::vector" or cpp.decayed == known.TENSOR
    return "in place" if cpp.is_mutable_reference and is_converted else ""


def _final_overriders(chain: list[Class]) -> Iterator[tuple[Class, Routine]]:
    seen = set()
    for owner in chain:
        for routine in owner.methods:
            if routine.virtual and _signature(routine) not in seen:
                seen.add(_signature(routine))
                yield owner, routine


def _signature(routine: Routine) -> object:
    types = [p.type if p.type.is_reference else p.type.decayed for p in routine.parameters]
    return routine.name, tuple(types), routine.const


def _check(conversions: Conversions, routine: Routine) -> None:
    if routine.unsupported:
        raise Unbindable(f"C++ marks it as: {routine.unsupported}")
    for cpp in (parameter.type for parameter in routine.parameters):
        if conversions.of(cpp).gives is None or cpp.decayed.name == known.UNIQUE_PTR:
            raise Unbindable(f"Python cannot be given a {cpp.decayed}")
        is_writable_span = cpp.decayed.name == known.SPAN and not cpp.decayed.args[0].const
        conversion = conversions.of(cpp)
        is_address = conversion.is_view or conversion.refers
        if is_writable_span or (
            _written(conversions, cpp) and (is_address or not conversion.accepts)
        ):
            raise Unbindable(f"Python cannot write to a {cpp}")
    result = routine.returns
    # The subclass keeps the latest value, for a const reference to refer to.
    kept = (
        result.decayed if result.name == REFERENCE and not result.is_mutable_reference else result
    )
    if result != VOID and (not conversions.stored(kept).accepts or conversions.stored(kept).refers):
        raise Unbindable(f"Python cannot supply a {kept}")

"""The Python overloads through which one C++ overload is called."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from torchbindgen.model.override import MemberOverride
from torchbindgen.plan.calls.natives import Callee
from torchbindgen.plan.calls.parameters import BoundParameter
from torchbindgen.plan.calls.twins import TwinCall
from torchbindgen.plan.entities.inventory import Inventory
from torchbindgen.plan.ir.expressions import (
    ANY,
    NONE,
    OBJECT,
    OMITTED,
    Code,
    Constant,
    Expression,
    Name,
    NewOptions,
    ReadOption,
    union,
)
from torchbindgen.plan.ir.python import (
    OPTIONS,
    Assign,
    CallInstead,
    CallNative,
    Differ,
    MoveModule,
    Overload,
    PythonParameter,
    PythonStep,
    Refuse,
    RequireOptions,
    Stub,
    Warn,
)

Role = Literal["function", "module method", "struct method", "constructor"]
VALUES = PythonParameter("_values", OBJECT, kind="kwargs")


@dataclass(frozen=True, kw_only=True)
class Definition:
    """Where a Python function is defined, and what overrides have decided about it."""

    inventory: Inventory
    module: str
    name: str
    role: Role
    decided: MemberOverride


def plain_overload(
    definition: Definition, callee: Callee, settable: Sequence[PythonParameter] = ()
) -> Overload:
    """An overload with C++'s own parameters. `settable` are a struct's keywords, set afterwards."""
    presets = {name: Constant(value) for name, value in definition.decided.defaults.items()}
    # Python need not give an output a first value, so those come last. If that moves one, only a
    # keyword can say which argument is meant.
    outputs = [p for p in callee.parameters if p.native.passing == "output" and p.default]
    ordered = [*(p for p in callee.parameters if p not in outputs), *outputs]
    are_moved = ordered != list(callee.parameters)
    parameters = [
        PythonParameter(
            p.name,
            p.annotation,
            presets.get(p.name, presets.get(p.cpp_name, p.default)),
            "keyword" if are_moved and p in outputs else "positional",
        )
        for p in ordered
    ]
    # An override may give a default to a parameter ahead of one that has none.
    first = next((i for i, p in enumerate(parameters) if p.default is not None), len(parameters))
    last = next((i for i, p in enumerate(parameters) if i > first and p.default is None), None)
    if last is not None:
        parameters[last:] = [replace(p, kind="keyword") for p in parameters[last:]]
    arguments = [Name(parameter.name) for parameter in callee.parameters]
    made = _overload(
        definition, callee, parameters, arguments, [*_struct_checks(definition, callee)]
    )
    taken = {parameter.name for parameter in parameters}
    keywords = [parameter for parameter in settable if parameter.name not in taken]
    if not keywords:
        return made
    assert isinstance(made.call, CallNative)
    values = tuple((p.name, presets[p.name]) for p in keywords if p.name in presets)
    shown = [replace(p, default=presets.get(p.name, p.default)) for p in keywords]
    return replace(
        made,
        parameters=(*parameters, VALUES),
        call=replace(made.call, values=values, takes_values=True),
        stubs=(Stub((*parameters, *shown)),),
    )


def twin_overload(definition: Definition, callee: Callee, twin: TwinCall) -> Overload:
    """An overload with the parameters of the torch class or function."""
    before: list[PythonStep] = [*twin.checks]
    arguments = [twin.value_for(parameter) for parameter in callee.parameters]
    values = twin.keywords
    if whole := twin.options_parameter:
        options: Expression = NewOptions(_options_class(definition, whole), tuple(values.items()))
        if OPTIONS in _names_used(definition) or not _assembled(callee):
            before.append(Assign(OPTIONS, options))
            options, values = Name(OPTIONS), {name: ReadOption(name) for name in _assembled(callee)}
        arguments[callee.parameters.index(whole)] = options
    after: list[PythonStep] = [MoveModule(Name("device"), Name("dtype"))] if twin.places else []
    after += [Assign(f"self.{parameter.name}", Name(parameter.name)) for parameter in twin.kept]
    return _overload(definition, callee, twin.parameters, arguments, before, after, values)


def options_overload(definition: Definition, callee: Callee, twin: TwinCall) -> Overload:
    """An overload with the twin's parameters up to the options object."""
    assert twin.options_parameter
    parameters: list[PythonParameter] = []
    arguments: list[Expression] = []
    for bound in callee.parameters:
        name = OPTIONS if bound is twin.options_parameter else bound.name
        own = PythonParameter(name, bound.annotation), Name(name)
        parameter, value = twin.by_parameter.get(bound.name, own)
        parameters.append(replace(parameter, default=None))
        arguments.append(value)
    if definition.role != "module method":  # redirects test arguments that only the twin has
        definition = replace(definition, decided=replace(definition.decided, redirects=()))
    used, values = _names_used(definition), {name: ReadOption(name) for name in _assembled(callee)}
    before: list[PythonStep] = []
    if used or values or definition.decided.arguments:
        before.append(RequireOptions(_options_class(definition, twin.options_parameter)))
    # An override may call an option by the name of the twin's argument.
    before += [
        Assign(theirs, ReadOption(ours))
        for theirs, ours in twin.option_names.items()
        if theirs in used
    ]
    after = [MoveModule(NONE, NONE)] if twin.places else []
    return _overload(definition, callee, parameters, arguments, before, after, values)


def _names_used(definition: Definition) -> set[str]:
    return {name for code in definition.decided.code for name in Code(code).names}


def _assembled(callee: Callee) -> list[str]:
    """The options whose values the native takes, in place of their object."""
    return [value.parameter.name for each in callee.native.parameters for value in each.values]


def _options_class(definition: Definition, parameter: BoundParameter) -> str:
    inventory = definition.inventory
    return inventory.reference(inventory.types[parameter.type], definition.module)


def _overload(
    definition: Definition,
    callee: Callee,
    parameters: Sequence[PythonParameter],
    arguments: Sequence[Expression],
    before: Sequence[PythonStep] = (),
    after: Sequence[PythonStep] = (),
    option_values: Mapping[str, Expression] | None = None,
) -> Overload:
    decided = definition.decided
    guards: list[PythonStep] = [Code(decided.before)] if decided.before else []
    has_options = any(
        each.name == OPTIONS or (isinstance(each, RequireOptions) and each.is_aliased)
        for each in (*parameters, *before)
        if isinstance(each, PythonParameter | Assign | RequireOptions)
    )
    guards += [
        kind(Code(guard.when), guard.message)
        for kind, rules in (
            (Refuse, decided.refuse),
            (Warn, decided.warn),
            (Differ, decided.differs),
        )
        for guard in rules
        if has_options or OPTIONS not in Code(guard.when).names
    ]
    guards += [
        CallInstead(Code(redirect.when), redirect.target(definition.name), tuple(arguments))
        for redirect in decided.redirects
    ]
    # Which result a redirect gives depends on values, and a union would have every caller narrow.
    returns = union(callee.gives, ANY) if decided.redirects else callee.gives
    return Overload(
        parameters=tuple(parameters),
        before=(*before, *guards),
        call=_call(definition, callee, arguments, option_values or {}),
        after=(*after, *([Code(decided.after)] if decided.after else [])),
        stubs=(Stub(tuple(parameters), returns),),
    )


def _struct_checks(definition: Definition, callee: Callee) -> Iterator[RequireOptions]:
    """An overload is tried with arguments of any type, which an override's code may not expect."""
    inventory = definition.inventory
    used = _names_used(definition)
    has_alias = OPTIONS in used.difference(parameter.name for parameter in callee.parameters)
    for parameter in callee.parameters:
        spec = inventory.classes.get(parameter.type)
        if spec is None or spec.cpp not in inventory.types or inventory.is_module(spec.cpp):
            continue
        is_aliased = has_alias and any(owner.options for owner in inventory.chain(spec))
        if is_aliased or parameter.name in used:
            cls = _options_class(definition, parameter)
            check = RequireOptions(cls, parameter.name, is_aliased=is_aliased)
            if default := parameter.native.default:
                is_empty = default in ("{}", f"{spec.cpp}()", f"{spec.cpp}{{}}")
                check = replace(check, if_omitted="construct" if is_empty else "pass")
            yield check


def _call(
    definition: Definition,
    callee: Callee,
    arguments: Sequence[Expression],
    option_values: Mapping[str, Expression],
) -> CallNative:
    passed: list[Expression] = [Name("self")] if callee.native.takes_instance else []
    for argument, native in zip(arguments, callee.native.parameters, strict=True):
        passed += [option_values.get(v.parameter.name, OMITTED) for v in native.values] or [
            argument
        ]
    pairs = zip(arguments, callee.parameters, strict=True)
    within = definition.decided.within
    call = CallNative(
        form="method",
        native=callee.native.name,
        arguments=tuple(passed),
        passing=tuple(argument for argument, parameter in pairs if parameter.has_python_state),
        within=Code(within) if within else None,
    )
    if definition.role == "function" or definition.role == "constructor":
        return replace(call, form=definition.role)
    is_reset = definition.role == "module method" and definition.name == "reset" and not arguments
    return replace(call, form="reset") if is_reset else call

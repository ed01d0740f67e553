"""The Python overloads through which one C++ overload is called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from torchbindgen.model.override import MemberOverride
from torchbindgen.plan.expressions import (
    ANY,
    NONE,
    OBJECT,
    Code,
    Constant,
    Expression,
    Name,
    union,
)
from torchbindgen.plan.inventory import Inventory
from torchbindgen.plan.natives import BoundParameter, Callee
from torchbindgen.plan.python import (
    OPTIONS,
    BuildOptions,
    CallInstead,
    CallNative,
    KeepAttribute,
    Overload,
    Place,
    PythonParameter,
    Refuse,
    RequireOptions,
    Step,
    Stub,
    Warn,
)
from torchbindgen.plan.twins import TwinCall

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
    """With C++'s own parameters. `settable` are a struct's keywords, which it sets afterwards."""
    presets = {name: Constant(value) for name, value in definition.decided.defaults.items()}
    parameters = [
        PythonParameter(
            p.name, p.annotation, presets.get(p.name, presets.get(p.cpp_name, p.default))
        )
        for p in callee.parameters
    ]
    # An override may give a default to a parameter ahead of one that has none.
    first = next((i for i, p in enumerate(parameters) if p.default is not None), len(parameters))
    last = next((i for i, p in enumerate(parameters) if i > first and p.default is None), None)
    if last is not None:
        parameters[last:] = [replace(p, kind="keyword") for p in parameters[last:]]
    arguments = [Name(parameter.name) for parameter in parameters]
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
    """With the parameters of the torch class or function."""
    before: list[Step] = [*twin.checks]
    if twin.options_parameter:
        cls = _options_class(definition, twin.options_parameter)
        before.append(BuildOptions(cls, tuple(twin.keywords.items())))
    arguments = [
        Name(OPTIONS) if parameter is twin.options_parameter else twin.value_for(parameter)
        for parameter in callee.parameters
    ]
    after: list[Step] = [Place(Name("device"), Name("dtype"))] if twin.places else []
    after += [KeepAttribute(parameter.name) for parameter in twin.kept]
    return _overload(definition, callee, twin.parameters, arguments, before, after)


def options_overload(definition: Definition, callee: Callee, twin: TwinCall) -> Overload:
    """With the twin's parameters up to the options object."""
    assert twin.options_parameter
    parameters: list[PythonParameter] = []
    arguments: list[Expression] = []
    for bound in callee.parameters:
        name = OPTIONS if bound is twin.options_parameter else bound.name
        own = PythonParameter(name, bound.annotation), Name(name)
        parameter, value = twin.by_parameter.get(bound.name, own)
        parameters.append(replace(parameter, default=None))
        arguments.append(value)
    decided = definition.decided
    before = [RequireOptions(_options_class(definition, twin.options_parameter))]
    if definition.role != "module method":  # redirects test arguments that only the twin has
        definition = replace(definition, decided=replace(decided, redirects=()))
    after = [Place(NONE, NONE)] * twin.places
    reads = decided.code or decided.arguments
    return _overload(definition, callee, parameters, arguments, before if reads else (), after)


def _options_class(definition: Definition, parameter: BoundParameter) -> str:
    inventory = definition.inventory
    return inventory.reference(inventory.types[parameter.type], definition.module)


def _overload(
    definition: Definition,
    callee: Callee,
    parameters: Sequence[PythonParameter],
    arguments: Sequence[Expression],
    before: Sequence[Step] = (),
    after: Sequence[Step] = (),
) -> Overload:
    decided = definition.decided
    guards: list[Step] = [Code(decided.before)] if decided.before else []
    guards += [Refuse(Code(guard.when), guard.message) for guard in decided.refuse]
    guards += [Warn(Code(guard.when), guard.message) for guard in decided.warn]
    guards += [
        CallInstead(Code(redirect.when), redirect.target(definition.name), tuple(arguments))
        for redirect in decided.redirects
    ]
    # Which result a redirect gives depends on values, and a union would have every caller narrow.
    returns = union(callee.gives, ANY) if decided.redirects else callee.gives
    return Overload(
        parameters=tuple(parameters),
        before=(*before, *guards),
        call=_call(definition, callee, tuple(arguments)),
        after=(*after, *([Code(decided.after)] if decided.after else [])),
        stubs=(Stub(tuple(parameters), returns),),
    )


def _struct_checks(definition: Definition, callee: Callee) -> Iterator[RequireOptions]:
    """An overload is tried with arguments of any type, which an override's code may not expect."""
    inventory = definition.inventory
    used = {name for code in definition.decided.code for name in Code(code).names}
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


def _call(definition: Definition, callee: Callee, arguments: tuple[Expression, ...]) -> CallNative:
    pairs = zip(arguments, callee.parameters, strict=True)
    within = definition.decided.within
    call = CallNative(
        form="method",
        native=callee.native.name,
        arguments=(Name("self"), *arguments) if callee.native.takes_instance else arguments,
        passing=tuple(argument for argument, parameter in pairs if parameter.has_python_state),
        within=Code(within) if within else None,
    )
    if definition.role == "function" or definition.role == "constructor":
        return replace(call, form=definition.role)
    is_reset = definition.role == "module method" and definition.name == "reset" and not arguments
    return replace(call, form="reset") if is_reset else call

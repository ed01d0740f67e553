"""Has a function's native take the values of its options, and put the struct together itself.

An options object costs Python several calls to make, which is more than a small kernel takes.
"""

from dataclasses import replace

from torchbindgen.plan.calls.natives import Callee
from torchbindgen.plan.calls.twins import TwinCall
from torchbindgen.plan.ir.cpp import NativeParameter, OptionValue
from torchbindgen.plan.ir.expressions import OMITTED, Expression, Name, OrElse, allows_none
from torchbindgen.plan.types.conversions import Conversions
from torchbindgen.plan.types.options import BoundOption, options_of


def flattened(conversions: Conversions, callee: Callee, twin: TwinCall) -> Callee:
    """The callee as it is, unless its options' values say all there is to say about them."""
    whole = twin.options_parameter
    if whole is None or whole.native.passing == "written":
        return callee
    inventory = conversions.inventory
    spec = inventory.classes[whole.type]
    options = options_of(conversions, whole.type)
    chain = inventory.chain(spec)
    is_plain = len(options) == sum(len(owner.options) for owner in chain)
    is_plain &= not any(owner.fields for owner in chain)
    is_plain &= all(
        each.option.storage and not each.conversion.modules for each in options.values()
    )
    is_plain &= not {each.name for each in options.values()} & {p.name for p in callee.parameters}
    if not is_plain:
        return callee
    given = {name: each for name, each in options.items() if not _may_be_omitted(each, twin)}
    for constructor in spec.constructors:
        required = [p for p in constructor.parameters if p.default is None]
        if all(p.name in given and p.type.decayed == given[p.name].option.type for p in required):
            assembled = replace(
                whole.native,
                passing="assembled",
                values=tuple(_value(each, name in given) for name, each in options.items()),
                constructor=tuple(given[p.name].name for p in required),
            )
            natives = (assembled if p is whole else p.native for p in callee.parameters)
            return replace(callee, native=replace(callee.native, parameters=tuple(natives)))
    return callee


def _may_be_omitted(option: BoundOption, twin: TwinCall) -> bool:
    value: Expression = twin.keywords.get(option.name, OMITTED)
    omitted = [
        Name(parameter.name) for parameter in twin.parameters if parameter.default == OMITTED
    ]
    return value in (OMITTED, *omitted) or isinstance(value, OrElse)


def _value(option: BoundOption, is_given: bool) -> OptionValue:
    parameter = NativeParameter(
        name=option.name,
        type=option.option.type,
        passing="read" if is_given else "omissible",
        takes_none=option.conversion.nullable or allows_none(option.accepts),
    )
    return OptionValue(option.option.name, parameter)

"""Matches the arguments of a torch class or function to the parameters and options of C++'s."""

from dataclasses import dataclass, field, replace

from torchbindgen.model.override import Argument, MemberOverride
from torchbindgen.model.twin import TwinSignature
from torchbindgen.plan.calls.parameters import BoundParameter
from torchbindgen.plan.ir.expressions import (
    NONE,
    OBJECT,
    OMITTED,
    Annotation,
    Code,
    Constant,
    Expression,
    Name,
    OrElse,
    TypeName,
    parse_annotation,
    parse_expression,
    union,
)
from torchbindgen.plan.ir.python import AcceptOnly, PythonParameter
from torchbindgen.plan.types.conversions import Conversions
from torchbindgen.plan.types.options import BoundOption, options_of

_PLACEMENT = {
    "device": parse_annotation("torch.device | builtins.str | builtins.int"),
    "dtype": TypeName("torch.dtype"),
}


@dataclass
class TwinCall:
    """A call in the twin's terms."""

    parameters: list[PythonParameter] = field(default_factory=list)
    checks: list[AcceptOnly] = field(default_factory=list)
    # For each C++ parameter that the twin has: the twin's, and the value to pass.
    by_parameter: dict[str, tuple[PythonParameter, Expression]] = field(default_factory=dict)
    options_parameter: BoundParameter | None = None
    keywords: dict[str, Expression] = field(default_factory=dict)  # for the options' constructor
    option_names: dict[str, str] = field(default_factory=dict)  # from the twin's name to ours
    kept: list[PythonParameter] = field(default_factory=list)
    places: bool = False  # it has `device` and `dtype`

    def value_for(self, parameter: BoundParameter) -> Expression:
        if parameter.name in self.by_parameter:
            return self.by_parameter[parameter.name][1]
        return parameter.default or OMITTED


class TwinMatcher:
    def __init__(
        self,
        conversions: Conversions,
        parameters: tuple[BoundParameter, ...],
        decided: MemberOverride,
        callee: str,
    ) -> None:
        self.parameters = parameters
        self.decided = decided
        self.callee = callee
        self.call = TwinCall()
        self.options: dict[str, BoundOption] = {}
        self.constructors: list[set[str]] = []  # the names that each of the options' requires
        for parameter in parameters:
            if found := options_of(conversions, parameter.type):
                self.call.options_parameter, self.options = parameter, found
                self.constructors = [
                    {p.name for p in constructor.parameters if p.default is None}
                    for constructor in conversions.inventory.classes[parameter.type].constructors
                ]
        self.plain = [p for p in parameters if p is not self.call.options_parameter]

    def match(self, twin: TwinSignature, constructs_module: bool) -> TwinCall | None:
        """None if the twin's arguments leave a parameter of C++'s without a value."""
        targets = self._targets(twin)
        for theirs in twin:
            argument = self.decided.arguments.get(theirs.name, Argument())
            default = parse_expression(theirs.default) if theirs.default else None
            if theirs.name in self.decided.defaults:
                default = Constant(self.decided.defaults[theirs.name])
            parameter = PythonParameter(theirs.name, OBJECT, default, theirs.kind)
            target = targets.get(parameter.name)
            if isinstance(target, BoundParameter):
                self._to_parameter(parameter, argument, target)
            elif target:
                self._to_option(parameter, argument, target)
            elif constructs_module and parameter.name in _PLACEMENT:
                self._add(parameter, argument, _PLACEMENT[parameter.name])
                self.call.places = True
            else:
                self._to_nothing(parameter, argument)
        return self.call if self._is_complete(targets) else None

    def _targets(self, twin: TwinSignature) -> dict[str, BoundParameter | BoundOption]:
        by_name: dict[str, BoundParameter | BoundOption] = {**self.options}
        by_name |= {parameter.cpp_name: parameter for parameter in self.plain}
        targets = {}
        for theirs in twin:
            argument = self.decided.arguments.get(theirs.name, Argument())
            if (argument.to or theirs.name) in by_name and argument.only is None:
                targets[theirs.name] = by_name[argument.to or theirs.name]
        # What is left on both sides at one position differs only in name: `hx` and `hx_opt`.
        for theirs, ours in zip(twin, self.parameters, strict=False):
            is_free = ours in self.plain and ours not in targets.values()
            if is_free and theirs.name not in targets and theirs.kind == "positional":
                argument = self.decided.arguments.get(theirs.name, Argument())
                if argument.only is None and not argument.ignore and not argument.to:
                    targets[theirs.name] = ours
        return targets

    def _add(
        self, theirs: PythonParameter, argument: Argument, annotation: Annotation
    ) -> PythonParameter:
        given = parse_annotation(argument.annotation) if argument.annotation else None
        self.call.parameters.append(replace(theirs, annotation=given or annotation))
        return self.call.parameters[-1]

    def _to_parameter(
        self, theirs: PythonParameter, argument: Argument, ours: BoundParameter
    ) -> None:
        value = _value(theirs, argument)
        refuses_none = theirs.default == NONE and not ours.native.takes_none
        if refuses_none and ours.default and not argument.value:
            value = OrElse(value, ours.default)
        self.call.by_parameter[ours.name] = self._add(theirs, argument, ours.annotation), value

    def _to_option(self, theirs: PythonParameter, argument: Argument, option: BoundOption) -> None:
        value = _value(theirs, argument)
        required = any(option.option.name in names for names in self.constructors[:1])
        if theirs.default == NONE and not option.conversion.nullable and not required:
            value = OrElse(value, OMITTED)
        self._add(theirs, argument, option.accepts)
        self.call.keywords[option.name] = value
        self.call.option_names[theirs.name] = option.name

    def _to_nothing(self, theirs: PythonParameter, argument: Argument) -> None:
        default = theirs.default or OMITTED
        if argument.ignore or argument.keep or theirs.kind in ("args", "kwargs"):
            added = self._add(theirs, argument, _type_of(default))
            if argument.keep:
                self.call.kept.append(added)
            return
        accepted = tuple(map(Constant, argument.only)) if argument.only else (default,)
        self._add(
            theirs, argument, union(*map(_type_of, (*accepted, theirs.default or accepted[0])))
        )
        self.call.checks.append(AcceptOnly(self.callee, theirs.name, accepted))

    def _is_complete(self, targets: dict[str, BoundParameter | BoundOption]) -> bool:
        given = {t.option.name for t in targets.values() if isinstance(t, BoundOption)}
        has_options = not self.options or any(names <= given for names in self.constructors)
        return has_options and all(
            p.name in self.call.by_parameter or p.default for p in self.plain
        )


def _value(parameter: PythonParameter, argument: Argument) -> Expression:
    return Code(argument.value) if argument.value else Name(parameter.name)


def _type_of(value: Expression) -> Annotation:
    """The annotation for a value of a twin's argument that C++ lacks."""
    if value == NONE:
        return NONE
    if isinstance(value, Constant) and isinstance(value.value, int | float | str):
        return TypeName(f"builtins.{type(value.value).__name__}")
    return OBJECT

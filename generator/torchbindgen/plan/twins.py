"""Matches the arguments of a torch class or function to the parameters and options of C++'s."""

import ast
from dataclasses import dataclass, field

from torchbindgen.model.override import Argument, Member
from torchbindgen.model.spec import Class
from torchbindgen.model.twin import TwinParameter, TwinSignature
from torchbindgen.plan.conversions import Conversions
from torchbindgen.plan.natives import OMITTED, Slot
from torchbindgen.plan.options import BoundOption, options_of
from torchbindgen.plan.signatures import PythonParameter, source_of

_PLACEMENT = {"device": "torch.device | builtins.str | builtins.int", "dtype": "torch.dtype"}


@dataclass
class TwinCall:
    """A call in the twin's terms."""

    parameters: list[PythonParameter] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    by_slot: dict[str, tuple[PythonParameter, str]] = field(default_factory=dict)  # and its value
    options_slot: Slot | None = None
    keywords: dict[str, str] = field(default_factory=dict)  # for the options' constructor
    renamed_options: dict[str, str] = field(default_factory=dict)  # the twin's name to ours
    kept: list[PythonParameter] = field(default_factory=list)
    places: bool = False  # it has `device` and `dtype`


class TwinMatcher:
    def __init__(
        self, conversions: Conversions, slots: tuple[Slot, ...], decided: Member, callee: str
    ) -> None:
        self.conversions = conversions
        self.slots = slots
        self.decided = decided
        self.callee = callee
        self.call = TwinCall()
        self.options: dict[str, BoundOption] = {}
        self.constructors: list[set[str]] = []  # the names that each of the options' requires
        for slot in slots:
            if found := options_of(conversions, slot.type):
                self.call.options_slot, self.options = slot, found
                spec: Class = conversions.catalog.classes[slot.type]
                self.constructors = [
                    {p.name for p in constructor.parameters if p.default is None}
                    for constructor in spec.constructors
                ]

    def match(self, twin: TwinSignature, constructs_module: bool) -> TwinCall | None:
        """None if the twin's arguments leave a parameter of C++'s without a value."""
        targets = self._targets(twin)
        for parameter in twin:
            argument = self.decided.arguments.get(parameter.name, Argument())
            default = parameter.default
            if parameter.name in self.decided.defaults:
                default = source_of(self.decided.defaults[parameter.name])
            parameter = TwinParameter(parameter.name, parameter.kind, default)
            target = targets.get(parameter.name)
            if isinstance(target, Slot):
                self._to_slot(parameter, argument, target)
            elif target:
                self._to_option(parameter, argument, target)
            elif constructs_module and parameter.name in _PLACEMENT:
                self._add(parameter, argument, _PLACEMENT[parameter.name])
                self.call.places = True
            else:
                self._to_nothing(parameter, argument)
        return self.call if self._is_complete(targets) else None

    def _targets(self, twin: TwinSignature) -> dict[str, Slot | BoundOption]:
        slots = [slot for slot in self.slots if slot is not self.call.options_slot]
        by_name: dict[str, Slot | BoundOption] = {**self.options, **{s.cpp_name: s for s in slots}}
        targets = {}
        for parameter in twin:
            argument = self.decided.arguments.get(parameter.name, Argument())
            if (argument.to or parameter.name) in by_name and argument.only is None:
                targets[parameter.name] = by_name[argument.to or parameter.name]
        # What is left on both sides at one position differs only in name: `hx` and `hx_opt`.
        for parameter, slot in zip(twin, self.slots, strict=False):
            is_free = slot in slots and slot not in targets.values()
            if is_free and parameter.name not in targets and parameter.kind == "positional":
                argument = self.decided.arguments.get(parameter.name, Argument())
                if argument.only is None and not argument.ignore and not argument.to:
                    targets[parameter.name] = slot
        return targets

    def _add(self, twin: TwinParameter, argument: Argument, annotation: str) -> PythonParameter:
        added = PythonParameter(
            twin.name, argument.annotation or annotation, twin.default, twin.kind
        )
        self.call.parameters.append(added)
        return added

    def _to_slot(self, twin: TwinParameter, argument: Argument, slot: Slot) -> None:
        value = argument.value or twin.name
        if twin.default == "None" and not slot.takes_none and slot.default and not argument.value:
            value = f"{slot.default} if {value} is None else {value}"
        self.call.by_slot[slot.name] = self._add(twin, argument, slot.annotation), value

    def _to_option(self, twin: TwinParameter, argument: Argument, option: BoundOption) -> None:
        value = argument.value or twin.name
        required = any(option.option.name in names for names in self.constructors[:1])
        if twin.default == "None" and not option.conversion.nullable and not required:
            value = f"_rt.or_default({value})"
        self._add(twin, argument, option.accepts)
        self.call.keywords[option.name] = value
        if twin.name != option.name:
            self.call.renamed_options[twin.name] = option.name

    def _to_nothing(self, twin: TwinParameter, argument: Argument) -> None:
        if argument.ignore or argument.keep or twin.kind in ("args", "kwargs"):
            added = self._add(twin, argument, _annotation([twin.default or OMITTED]))
            self.call.kept += [added] * argument.keep
            return
        accepted = [*map(source_of, argument.only)] if argument.only else [twin.default or OMITTED]
        self._add(twin, argument, _annotation([*accepted, twin.default or accepted[0]]))
        values = ", ".join(accepted)
        self.call.checks.append(
            f"_rt.accept_only({self.callee!r}, {twin.name!r}, {twin.name}, {values})"
        )

    def _is_complete(self, targets: dict[str, Slot | BoundOption]) -> bool:
        given = {t.option.name for t in targets.values() if isinstance(t, BoundOption)}
        has_options = not self.options or any(names <= given for names in self.constructors)
        rest = [slot for slot in self.slots if slot is not self.call.options_slot]
        return has_options and all(s.name in self.call.by_slot or s.default for s in rest)


def _annotation(literals: list[str]) -> str:
    """For an argument that C++ lacks: the types of the values that it may have."""
    nodes = [ast.parse(literal, mode="eval").body for literal in literals]
    types = [type(n.value).__name__ if isinstance(n, ast.Constant) else "object" for n in nodes]
    named = {"NoneType": "None", "ellipsis": "builtins.object"}
    found = dict.fromkeys(named.get(name, f"builtins.{name}") for name in types)
    return " | ".join(sorted(found, key=lambda name: name == "None"))

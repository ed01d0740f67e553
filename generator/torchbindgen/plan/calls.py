"""The Python overloads through which one C++ overload is called."""

import ast
from dataclasses import dataclass, replace
from typing import Literal

from torchbindgen.model.override import Guard, Member
from torchbindgen.plan.catalog import Catalog
from torchbindgen.plan.natives import Callee, Slot
from torchbindgen.plan.output import Overload, Stub
from torchbindgen.plan.signatures import PythonParameter, printed, source_of
from torchbindgen.plan.twins import TwinCall

Role = Literal["function", "module method", "struct method", "constructor"]
OPTIONS = "options"  # what conditions in overrides call the options argument


@dataclass(frozen=True, kw_only=True)
class Site:
    """Where a function is defined, and what was decided about it."""

    catalog: Catalog
    module: str
    name: str
    role: Role
    decided: Member


def plain_overload(site: Site, callee: Callee, extra: tuple[PythonParameter, ...] = ()) -> Overload:
    """With C++'s own parameters. `extra` are a struct's keywords, which it sets afterwards."""
    parameters: list[PythonParameter] = []
    for slot in reversed(callee.slots):
        given = [key for key in (slot.name, slot.cpp_name) if key in site.decided.defaults]
        default = source_of(site.decided.defaults[given[0]]) if given else slot.default
        parameters.insert(0, _parameter(slot, default))
    # An override may give a default to a parameter ahead of one that has none.
    first = next((i for i, p in enumerate(parameters) if p.default is not None), len(parameters))
    last = next((i for i, p in enumerate(parameters) if i > first and p.default is None), None)
    if last is not None:
        parameters[last:] = [replace(p, kind="keyword") for p in parameters[last:]]
    values = [slot.name for slot in callee.slots]
    names = {parameter.name for parameter in parameters}
    keywords = [parameter for parameter in extra if parameter.name not in names]
    if not keywords:
        return _overload(site, callee, parameters, [], values)
    preset = {n: v for n, v in site.decided.defaults.items() if n in {p.name for p in keywords}}
    presets = "".join(f"{name!r}: {source_of(value)}, " for name, value in preset.items())
    settings = f"{{{presets}**_values}}" if preset else "_values"
    made = _overload(site, callee, parameters, [], values, settings)
    shown = [
        replace(p, default=source_of(preset[p.name])) if p.name in preset else p for p in keywords
    ]
    stub = Stub(parameters=_printed(site, [*parameters, *shown], annotated=True), returns="None")
    return replace(made, parameters=(*made.parameters, "**_values"), stubs=(stub,))


def twin_overload(site: Site, callee: Callee, call: TwinCall) -> Overload:
    """With the parameters of the torch class or function."""
    prelude = list(call.checks)
    if call.options_slot:
        keywords = ", ".join(f"{name}={value}" for name, value in call.keywords.items())
        prelude.append(f"{OPTIONS} = {_options_class(site, call.options_slot)}({keywords})")
    values = [_value(slot, call) for slot in callee.slots]
    finish = ["self._cpp_place(device, dtype)"] * call.places
    finish += [f"self.{parameter.name} = {parameter.name}" for parameter in call.kept]
    return _overload(site, callee, call.parameters, prelude, values, finish=finish)


def options_overload(site: Site, callee: Callee, call: TwinCall) -> Overload:
    """With the twin's parameters up to the options object."""
    assert call.options_slot
    parameters = [
        replace(call.by_slot[slot.name][0], default=None)
        if slot.name in call.by_slot
        else replace(
            _parameter(slot, None), name=OPTIONS if slot is call.options_slot else slot.name
        )
        for slot in callee.slots
    ]
    values = [
        call.by_slot[slot.name][1] if slot.name in call.by_slot else parameter.name
        for slot, parameter in zip(callee.slots, parameters, strict=True)
    ]
    decided = site.decided
    prelude = []
    if decided.refuse or decided.warn or decided.before or decided.arguments:
        prelude.append(f"_rt.require({OPTIONS}, {_options_class(site, call.options_slot)})")
    if site.role != "module method":  # redirects test arguments that only the twin has
        site = replace(site, decided=replace(decided, redirects=()))
    finish = ["self._cpp_place(None, None)"] * call.places
    return _overload(site, callee, parameters, prelude, values, finish=finish)


def _parameter(slot: Slot, default: str | None) -> PythonParameter:
    return PythonParameter(slot.name, slot.annotation, default)


def _options_class(site: Site, slot: Slot) -> str:
    return site.catalog.reference(site.catalog.types[slot.type], site.module)


def _value(slot: Slot, call: TwinCall) -> str:
    if slot is call.options_slot:
        return OPTIONS
    return call.by_slot[slot.name][1] if slot.name in call.by_slot else str(slot.default)


def _printed(site: Site, parameters: list[PythonParameter], *, annotated: bool) -> tuple[str, ...]:
    receiver = () if site.role == "function" else ("self",)
    return receiver + printed(parameters, annotated=annotated)


def _overload(
    site: Site,
    callee: Callee,
    parameters: list[PythonParameter],
    prelude: list[str],
    values: list[str],
    settings: str = "",
    finish: list[str] | None = None,
) -> Overload:
    decided = site.decided
    body = [*prelude, *(decided.before or "").splitlines()]
    body += refusals(decided.refuse)
    for guard in decided.warn:
        body += [f"if {one_line(guard.when)}:", f"    _rt.warn_parity({guard.message!r})"]
    for redirect in decided.redirects:
        sibling = ("" if site.role == "function" else "self.") + redirect.target(site.name)
        body += [f"if {one_line(redirect.when)}:", f"    return {sibling}({', '.join(values)})"]
    statement = _statement(site, callee, values, settings)
    lent = [v for v, slot in zip(values, callee.slots, strict=True) if slot.is_lent]
    after = [*(finish or []), *(decided.after or "").splitlines()]
    if after and site.role != "constructor":
        statement, after = statement.replace("return", "result =", 1), [*after, "return result"]
    body += [f"with _rt.lending({', '.join(lent)}):", f"    {statement}"] if lent else [statement]
    body += after
    # Which result a redirect gives depends on values, and a union would have every caller narrow.
    returns = f"{callee.gives} | typing.Any" if decided.redirects else callee.gives
    return Overload(
        parameters=_printed(site, parameters, annotated=False),
        body=tuple(body),
        stubs=(Stub(parameters=_printed(site, parameters, annotated=True), returns=returns),),
    )


def _statement(site: Site, callee: Callee, values: list[str], settings: str) -> str:
    native = f"_native.{callee.native.name}"
    direct = f"{native}({', '.join(values)})"
    match site.role:
        case "constructor":
            return f"self._cpp_adopt({', '.join(filter(None, (direct, settings)))})"
        case "function":
            return f"return {direct}"
        case "struct method":
            return f"return self._cpp_call({', '.join([native, *values])})"
        case "module method":
            is_reset = site.name == "reset" and not values
            return f"return self._cpp.reset({native})" if is_reset else module_call(callee, values)


def module_call(callee: Callee, values: list[str]) -> str:
    return f"return self._cpp.call({', '.join([f'_native.{callee.native.name}', *values])})"


def refusals(guards: tuple[Guard, ...]) -> list[str]:
    lines = []
    for guard in guards:
        lines += [f"if {one_line(guard.when)}:", f"    raise ValueError({guard.message!r})"]
    return lines


def one_line(expression: str) -> str:
    """Without the line breaks and comments that it may have in YAML."""
    return ast.unparse(ast.parse(expression.strip(), mode="eval"))

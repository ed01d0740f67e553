"""Writes the model's dataclasses as YAML that reads well and diffs well."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Declared, Entity, Enumerator, Parameter
from torchbindgen.model.stored_form import default_of, stored_fields
from torchbindgen.model.yaml_document import scalar_value

_ONE_LINE_RECORDS = (Parameter, Enumerator)
_UNLIMITED_WIDTH = 2**30


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def dump_record(heading: Mapping[str, object], record: object) -> str:
    """The heading's keys, then those of the record that are not at their defaults."""
    return yaml.dump(
        {**heading, **dict(_items(record))},
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=_UNLIMITED_WIDTH,
    )


def _items(record: Any) -> Iterator[tuple[str, object]]:
    def position(field: dataclasses.Field[Any]) -> tuple[bool, ...]:
        value = getattr(record, field.name)
        # A spec says what it is before it lists its members; a member ends with its sources.
        lists_members = isinstance(record, Entity) and _holds_records(value)
        return field.name == "drift", lists_members, field.name == "sources"

    kind: type = type(record)
    for field in sorted(stored_fields(kind), key=position):
        value = getattr(record, field.name)
        if value != default_of(field):
            is_provenance = isinstance(record, Declared) and field.name == "sources"
            yield field.name, _Words(value) if is_provenance else value


def _holds_records(value: object) -> bool:
    return isinstance(value, tuple) and any(not isinstance(v, str | CppType) for v in value)


class _Words(tuple[str, ...]):
    """A list that is short enough for one line."""


def _represent(dumper: Any, value: object) -> Any:
    if isinstance(value, str | CppType):
        text = str(value)
        # PyYAML quotes what YAML 1.1 would misread, which leaves out `1e-5`.
        style = None if isinstance(scalar_value(text), str) else "'"
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)
    if isinstance(value, _Words):
        return dumper.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=True)
    one_line = isinstance(value, _ONE_LINE_RECORDS)
    return dumper.represent_mapping("tag:yaml.org,2002:map", _items(value), flow_style=one_line)


_Dumper.add_representer(str, _represent)
_Dumper.add_multi_representer(object, _represent)

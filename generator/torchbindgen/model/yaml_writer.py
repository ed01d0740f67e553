"""Writes the model's dataclasses as YAML that reads well and diffs well."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml
from pydantic_core import SchemaSerializer
from yaml.representer import SafeRepresenter

from torchbindgen.model.stored_form import stored_schema
from torchbindgen.model.yaml_document import NOT_TEXT

_ONE_LINE_ENTRIES = ("parameters", "values")
_UNLIMITED_WIDTH = 2**30


class _QuotingDumper(yaml.CSafeDumper):
    """A dumper that also quotes text that only YAML 1.2 takes for a number, such as `1e-5`."""


_QuotingDumper.add_implicit_resolver("tag:yaml.org,2002:float", NOT_TEXT, None)


def dump_record(heading: Mapping[str, object], record: Any) -> str:
    """The heading's keys, then those of the record that are not at their defaults."""
    data = _serializer(record.__class__).to_python(record, mode="json", exclude_defaults=True)
    root = SafeRepresenter(sort_keys=False).represent_data({**heading, **data})
    if "kind" in heading:
        _lay_out(root, is_spec=True)
    return str(
        yaml.serialize(root, None, _QuotingDumper, allow_unicode=True, width=_UNLIMITED_WIDTH)
    )


@cache
def _serializer(record: type) -> SchemaSerializer:
    return SchemaSerializer(stored_schema(record))


def _lay_out(mapping: Any, is_spec: bool) -> None:
    """A spec says what it is before it lists its members, and a member ends with its sources."""

    def position(entry: tuple[Any, Any]) -> tuple[bool, ...]:
        key, value = entry
        return key.value == "drift", is_spec and bool(_records(value)), key.value == "sources"

    mapping.value.sort(key=position)
    for key, value in mapping.value:
        value.flow_style = key.value == "sources"
        for record in _records(value):
            record.flow_style = key.value in _ONE_LINE_ENTRIES
            _lay_out(record, is_spec=False)


def _records(node: yaml.Node) -> list[yaml.MappingNode]:
    return [each for each in node.value if isinstance(each, yaml.MappingNode)]

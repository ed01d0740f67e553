"""pydantic's validator and serializer for a dataclass, with the conventions of our files."""

import dataclasses
import difflib
from collections.abc import Iterable
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, SchemaValidator, core_schema

from torchbindgen.model.cpp_type import CppType, parse_type
from torchbindgen.model.name_checks import name_faults
from torchbindgen.model.spelling import respell
from torchbindgen.model.yaml_document import Document, KeyPath

_UNKNOWN_KEY = "unexpected_keyword_argument"
_CPP_TYPE: Any = core_schema.no_info_after_validator_function(
    lambda text: respell(parse_type(text)),
    core_schema.str_schema(),
    serialization=core_schema.to_string_ser_schema(),
)
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "an integer",
    "float_type": "a number",
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "dataclass_type": "a mapping",
}


class _NameFault(ValueError):
    """A fault in a name. The exception's arguments are the key and the cause."""


def stored_fields(record: type) -> list[dataclasses.Field[Any]]:
    """The others need a plain default, which a loaded record finds on its class."""
    return [field for field in dataclasses.fields(record) if field.metadata.get("stored", True)]


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    near = difflib.get_close_matches(word, choices, n=1)
    near = near or difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {near[0]!r}?" if near else f"expected one of {', '.join(choices)}"


@cache
def stored_schema(record: Any) -> Any:
    # A plain dataclass takes its configuration only from a type around it.
    config = ConfigDict(extra="forbid", strict=True)
    return _with_conventions(TypeAdapter(record | None, config=config).core_schema)


@cache
def _validator(record: type) -> SchemaValidator:
    return SchemaValidator(stored_schema(record))


def validate(record: type, data: object, document: Document) -> Any:
    try:
        return _validator(record).validate_python(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling says more.
        errors = sorted(error.errors(), key=lambda fault: fault["type"] != _UNKNOWN_KEY)
    faults = [(_path_of(fault, data), fault) for fault in errors]
    # A union fails once for each alternative. The one that got furthest says the most.
    first = faults[0][0]
    path = max((path for path, _ in faults if path[: len(first)] == first), key=len)
    raise document.error(_explain(record, path, [f for at, f in faults if at == path]), path)


def _with_conventions(schema: Any) -> Any:
    """A C++ type is text, one name may stand for a list of them, and some fields are not stored."""
    after = core_schema.no_info_after_validator_function
    match schema:
        case {"type": "dataclass", "cls": record} if record is CppType:
            return _CPP_TYPE | {"ref": schema["ref"]}
        case {"type": "dataclass", "cls": record, "schema": arguments}:
            names = [field.name for field in stored_fields(record)]
            fields = [_with_conventions(f) for f in arguments["fields"] if f["name"] in names]
            # Strictness would ask for an instance where a file has a mapping.
            stored = {"strict": False, "fields": names, "schema": arguments | {"fields": fields}}
            schema = schema | stored
            return after(_check_names, schema, ref=schema.pop("ref", None))
        case {"type": "tuple", "items_schema": [{"type": "str"} as text]}:
            either = core_schema.union_schema([text, schema])
            return after(lambda names: (names,) if isinstance(names, str) else names, either)
        case dict():
            return {key: _with_conventions(value) for key, value in schema.items()}
        case list():
            return list(map(_with_conventions, schema))
    return schema


def _check_names(record: object) -> object:
    for fault in name_faults(record):
        raise _NameFault(*fault)
    return record


def _path_of(fault: ErrorDetails, data: Any) -> KeyPath:
    """Where the fault is, without the steps that pydantic adds for the alternatives of a union."""
    path: KeyPath = ()
    for step in fault["loc"]:
        if (isinstance(data, dict) and step in data) or isinstance(step, int):
            path, data = (*path, step), data[step]
    error = fault.get("ctx", {}).get("error")
    return (*path, error.args[0]) if isinstance(error, _NameFault) else path


def _keys_at(annotation: Any, path: KeyPath) -> list[str]:
    """The keys of the record that lies at `path` within a value of this type."""
    if not dataclasses.is_dataclass(annotation):  # a list, a mapping or an optional value
        inner = [each for each in get_args(annotation) if each not in (str, ..., type(None))]
        return _keys_at(inner[0], path if type(None) in get_args(annotation) else path[1:])
    if path:
        return _keys_at(get_type_hints(annotation)[str(path[0])], path[1:])
    return [field.name for field in stored_fields(annotation)]  # type: ignore[arg-type]


def _explain(record: type, path: KeyPath, faults: list[ErrorDetails]) -> str:
    fault = faults[0]
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if fault["type"] == _UNKNOWN_KEY:
        return f"unknown key {key!r}; {suggestion(key, _keys_at(record, path[:-1]))}"
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"].args[-1])
    if fault["type"] == "missing":
        return f"the key {fault['loc'][-1]!r} is missing"
    subject = f"each entry of {key!r}" if path and isinstance(path[-1], int) else repr(key)
    expected = [
        _EXPECTED.get(each["type"]) or each.get("ctx", {}).get("expected") or each["msg"]
        for each in faults
    ]
    found = fault["input"]
    quotable = "text" in expected and found is not None
    return f"{subject} must be {' or '.join(expected)}, not {_describe(found)}" + (
        "; put it in quotes if it is meant as text" if quotable else ""
    )


def _describe(value: object) -> str:
    if isinstance(value, dict | tuple):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None:
        return "empty"
    return str(value).lower() if isinstance(value, bool) else repr(value)[:80]

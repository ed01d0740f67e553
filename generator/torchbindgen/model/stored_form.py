"""How the model's dataclasses look in a file, derived from their annotations for pydantic."""

import dataclasses
import difflib
import operator
from collections.abc import Iterable
from functools import cache, partial, reduce
from types import GenericAlias, UnionType
from typing import Annotated, Any, NotRequired, Union, cast, get_args, get_origin, get_type_hints

from pydantic import AfterValidator, BeforeValidator, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from torchbindgen.model.cpp_type import CppType, parse_type
from torchbindgen.model.name_checks import name_faults
from torchbindgen.model.spelling import respell
from torchbindgen.model.yaml_document import Document, KeyPath

_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "an integer",
    "float_type": "a number",
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "a mapping",
}


class _KeyFault(ValueError):
    """A fault found by looking at a whole mapping, to be reported on the line of one key."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


@cache
def stored_fields(record: type) -> tuple[dataclasses.Field[Any], ...]:
    return tuple(field for field in dataclasses.fields(record) if field.metadata.get("stored", 1))


def default_of(field: dataclasses.Field[Any]) -> object:
    """The field's default, or `dataclasses.MISSING`."""
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    near = difflib.get_close_matches(word, choices, n=1)
    near = near or difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {near[0]!r}?" if near else f"expected one of {', '.join(choices)}"


@cache
def adapter(record: type) -> TypeAdapter[Any]:
    """Validates plain data into the dataclass, and describes that data as a JSON Schema."""
    return TypeAdapter(_record_form(record))


def validate(record: type, data: object, document: Document) -> Any:
    try:
        return adapter(record).validate_python(data, strict=True)
    except ValidationError as error:
        faults = [(_path_of(fault, data), fault) for fault in error.errors()]
    # A union fails once for each alternative. The one that got furthest says the most.
    first = faults[0][0]
    path = max((path for path, _ in faults if path[: len(first)] == first), key=len)
    raise document.error(_explain(path, [fault for at, fault in faults if at == path]), path)


def _form(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is CppType:
        return Annotated[str, AfterValidator(lambda text: respell(parse_type(text)))]
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return _record_form(annotation)
    if annotation == tuple[str, ...]:
        return Annotated[str | tuple[str, ...], AfterValidator(_as_tuple)]
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(_form, arguments))
    if origin in (tuple, dict):
        return GenericAlias(origin, tuple(map(_form, arguments)))
    return annotation


@cache
def _record_form(record: type) -> Any:
    annotations = get_type_hints(record)
    keys = {}
    for field in stored_fields(record):
        form = _form(annotations[field.name])
        keys[field.name] = form if default_of(field) is dataclasses.MISSING else NotRequired[form]
    mapping = cast(Any, TypedDict)(record.__name__, keys)
    mapping.__pydantic_config__ = ConfigDict(extra="forbid")
    return Annotated[
        mapping,
        BeforeValidator(partial(_refuse_unknown_keys, frozenset(keys))),
        AfterValidator(partial(_construct, record)),
    ]


def _as_tuple(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def _refuse_unknown_keys(known: frozenset[str], data: object) -> object:
    for key in data if isinstance(data, dict) else ():
        if key not in known:
            raise _KeyFault(key, f"unknown key {key!r}; {suggestion(key, known)}")
    return data


def _construct(record: type, values: dict[str, Any]) -> object:
    built = record(**values)
    for key, cause in name_faults(built):
        raise _KeyFault(key, cause)
    return built


def _path_of(fault: ErrorDetails, data: Any) -> KeyPath:
    """Where the fault is, without the steps that pydantic adds for the alternatives of a union."""
    path: KeyPath = ()
    for step in fault["loc"]:
        if (isinstance(data, dict) and step in data) or isinstance(step, int):
            path, data = (*path, step), data[step]
    error = fault.get("ctx", {}).get("error")
    return (*path, error.key) if isinstance(error, _KeyFault) else path


def _explain(path: KeyPath, faults: list[ErrorDetails]) -> str:
    fault = faults[0]
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] == "missing":
        return f"the key {fault['loc'][-1]!r} is missing"
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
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

"""Specs, manifests and overrides as versioned YAML. Every fault in a file is a UserError."""

from dataclasses import replace
from typing import Any, TypeVar, cast

from torchbindgen.model.override import Override, Overrides, TypeMapping
from torchbindgen.model.spec import Class, Enum, Function, Manifest, Spec, Variable
from torchbindgen.model.stored_form import suggestion, validate
from torchbindgen.model.yaml_document import Document, FilePath, parse_document
from torchbindgen.model.yaml_writer import dump_record

FORMAT = 1
KINDS: dict[str, type[Spec]] = {
    "class": Class,
    "enum": Enum,
    "function": Function,
    "variable": Variable,
}

_Placed = TypeVar("_Placed", Override, TypeMapping)


def kind_of(spec: Spec) -> str:
    return next(kind for kind, record in KINDS.items() if isinstance(spec, record))


def dump_spec(spec: Spec) -> str:
    return dump_record({"format": FORMAT, "kind": kind_of(spec)}, spec)


def load_spec(text: str, file: FilePath) -> Spec:
    # A default is C++, in which `1.50` and `010` must keep their spelling.
    document = parse_document(text, file, verbatim_keys={"default"})
    body = versioned_body(document)
    if "kind" not in body:
        raise document.error(f"the key 'kind' is missing; it is one of {', '.join(KINDS)}")
    kind = str(body.pop("kind"))
    if kind not in KINDS:
        raise document.error(f"unknown kind {kind!r}; {suggestion(kind, KINDS)}", ("kind",))
    return cast(Spec, validate(KINDS[kind], body, document))


def dump_manifest(manifest: Manifest) -> str:
    return dump_record({"format": FORMAT}, manifest)


def load_manifest(text: str, file: FilePath) -> Manifest:
    document = parse_document(text, file)
    return cast(Manifest, validate(Manifest, versioned_body(document), document))


def load_overrides(text: str, file: FilePath) -> Overrides:
    document = parse_document(text, file)
    if document.data is None:  # all of it is commented out
        return Overrides()
    loaded: Overrides = validate(Overrides, versioned_body(document), document)

    def placed(key: str, entries: tuple[_Placed, ...]) -> tuple[_Placed, ...]:
        return tuple(
            replace(entry, place=f"{file}:{document.line((key, index))}")
            for index, entry in enumerate(entries)
        )

    return replace(
        loaded, overrides=placed("overrides", loaded.overrides), types=placed("types", loaded.types)
    )


def versioned_body(document: Document) -> dict[str, Any]:
    """The keys besides `format`, which is checked first: a newer file may hold anything."""
    if not isinstance(document.data, dict) or "format" not in document.data:
        raise document.error(f"the format version is missing; start with 'format: {FORMAT}'")
    body = dict(document.data)
    version = body.pop("format")
    if type(version) is not int or version < 1:
        raise document.error(f"'format' must be a version number, such as {FORMAT}", ("format",))
    if version > FORMAT:
        cause = f"format {version} is newer than format {FORMAT}; upgrade torchbindgen to read it"
        raise document.error(cause, ("format",))
    return body

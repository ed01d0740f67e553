"""JSON Schemas of the YAML files, with which editors complete and check them."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from torchbindgen.model.override import Overrides
from torchbindgen.model.spec import Manifest
from torchbindgen.model.stored_form import stored_schema
from torchbindgen.model.yaml_format import FORMAT, KINDS

_CPP_EXPRESSION = {"type": ["string", "number", "boolean", "null"]}


class _TerseSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])  # an editor would insert the default


def json_schemas() -> dict[str, str]:
    """The text of each schema, by its file name."""
    kinds = [_file_schema(record, kind=kind) for kind, record in KINDS.items()]
    definitions = {name: each for kind in kinds for name, each in kind.pop("$defs").items()}
    for definition in definitions.values():
        if "default" in definition.get("properties", ()):
            definition["properties"]["default"] = _CPP_EXPRESSION
    schemas = {
        "spec": {"oneOf": kinds, "$defs": definitions},
        "overrides": _file_schema(Overrides),
        "package": _file_schema(Manifest),
    }
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {
        f"{name}.json": json.dumps(dialect | schema, indent=2, sort_keys=True) + "\n"
        for name, schema in schemas.items()
    }


def _file_schema(record: type, **heading: object) -> dict[str, Any]:
    heading = {"format": FORMAT, **heading}
    whole = _TerseSchema().generate(stored_schema(record))
    definitions = whole["$defs"]
    schema: dict[str, Any] = definitions.pop(record.__name__) | {"$defs": definitions}
    schema["properties"] |= {key: {"const": value} for key, value in heading.items()}
    schema["required"] = [*heading, *schema.get("required", ())]
    return schema

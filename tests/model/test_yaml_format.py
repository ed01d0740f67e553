import json
import os
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import yaml

from torchbindgen.errors import UserError
from torchbindgen.model import yaml_document
from torchbindgen.model.cpp_type import parse_type
from torchbindgen.model.json_schema import json_schemas
from torchbindgen.model.spec import Manifest
from torchbindgen.model.store import HEADER
from torchbindgen.model.yaml_format import (
    dump_manifest,
    dump_spec,
    load_manifest,
    load_overrides,
    load_spec,
)

ROOT = Path(__file__).parents[2]
HEAD = "format: 1\nkind: class\nname: A\ncpp: n::A\n"
SPEC = """\
format: 1
kind: class
name: NetImpl
cpp: demo::NetImpl
header: demo/net.h
torch: '2.10'
bases:
- demo::Base<2, int64_t>
sources: [javadoc, header]
options:
- name: eps
  type: double
  default: '1e-5'
methods:
- name: operator()
  parameters:
  - {name: x, type: 'const at::Tensor&'}
  - {name: '', type: bool, default: 'true'}
  returns: at::Tensor
  const: true
  sources: [header]
drift:
- member: old
  change: vanished
  was: void old()
"""
OVERRIDES = """\
format: 1
overrides:
  - match: nn.Linear
    defaults: {eps: 1e-5, n: 1, x: 1.0, flag: true, text: "1", mode: no, size: [1, 2.0], y: null}
    arguments: &shared
      device: {only: [null]}

  - match: [nn.Conv*, Net]
    arguments:
      <<: *shared
      hx: {to: hx_opt}
types:
  - {type: "c10::optional<long>", via: int64_t, from_via: value}
"""


def refusal(load, text):
    with pytest.raises(UserError) as caught:
        load(text, "f.yaml")
    return str(caught.value)


def test_a_spec_is_written_as_it_was_read():
    assert dump_spec(load_spec(SPEC, "f")) == SPEC


def test_the_shipped_specs_are_written_as_they_are_stored():
    paths = [p for p in (ROOT / "specs").rglob("*.yaml") if p.parent.name != "overrides"]
    assert len(paths) > 500
    for path in paths:
        text = path.read_text()
        assert HEADER + dump_spec(load_spec(text, path)) == text


def test_prose_is_not_stored():
    assert dump_spec(replace(load_spec(SPEC, "f"), doc="Prose.")) == SPEC
    assert "unknown key 'doc'" in refusal(load_spec, HEAD + "doc: Prose.")


def test_types_are_respelled():
    spec = load_spec(HEAD + "bases: [c10::optional<long>]", "f")
    assert spec.bases == (parse_type("std::optional<int64_t>"),)


@pytest.mark.parametrize("written", ["1", "true", "1.50", "010", "1e-5", "0x1F", "NULL", "no"])
def test_a_default_is_cpp_text_as_written(written):
    spec = load_spec(HEAD + f"fields: [{{name: a, type: int, default: {written}}}]", "f")
    assert spec.fields[0].default == written


def test_manifest_round_trip():
    manifest = Manifest(headers=("../my néts/a.h",), sources=("a.cpp",), defines=("1", "A=#"))
    assert load_manifest(dump_manifest(manifest), "f") == manifest


def test_overrides_keep_the_types_of_values_and_know_their_place():
    loaded = load_overrides(OVERRIDES, "o.yaml")
    first, second = loaded.overrides
    assert first.match == ("nn.Linear",)
    assert repr(list(first.defaults.values())) == "[1e-05, 1, 1.0, True, '1', 'no', (1, 2.0), None]"
    assert second.arguments["device"].only == (None,)
    assert [e.place for e in (first, second, *loaded.types)] == [f"o.yaml:{n}" for n in (3, 8, 13)]


@pytest.mark.parametrize(
    "text", ["\ufeff" + SPEC, SPEC.replace("\n", "\r\n"), SPEC.replace("\n", "\n\n")]
)
def test_the_way_a_file_was_saved_makes_no_difference(text):
    assert load_spec(text, "f") == load_spec(SPEC, "f")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "format version is missing"),
        ("- 1", 1, "format version is missing"),
        ("\nformat: 2\nnovelty: 1", 2, "format 2 is newer"),
        ("format: true", 1, "must be a version number"),
        ("format: 1", 1, "'kind' is missing"),
        ("format: 1\nkind: klass", 2, "did you mean 'class'?"),
        ("format: 1\nkind: enum\nname: A", 1, "'cpp' is missing"),
        (HEAD + "bases: [a\nfields: []", 6, "invalid YAML"),
        (HEAD + "page: \x00", 5, "invalid YAML"),
        (HEAD + "name: B", 5, "duplicate key 'name', first given on line 3"),
        (HEAD + "metods: []", 5, "unknown key 'metods'; did you mean 'methods'?"),
        (HEAD + "fields:\n- name: a\n  typ: int", 7, "did you mean 'type'?"),
        (HEAD + "fields:\n- name: a", 6, "'type' is missing"),
        (HEAD + "fields:\n- name: a\n  type: a<", 7, "is not a C++ type"),
        (HEAD + "fields:\n- {name: a, type: int, default: {}}", 6, "put it in quotes"),
        (HEAD + "fields:\n- type: int\n  name: a b", 7, "'a b' is not a C++ identifier"),
        (HEAD + "fields:\n- {type: int, name: ''}", 6, "not a C++ identifier"),
        (HEAD + "methods:\n- name: 'operator(); f'", 6, "not a C++ identifier"),
        (HEAD + "methods:\n- const: true", 5, "needs a name"),
        (HEAD + "abstract: 1", 5, "'abstract' must be true or false, not 1"),
        (HEAD + "torch: 2.10", 5, "must be text"),
        (HEAD + "sources:\n- header\n- web", 7, "'javadoc' or 'header', not 'web'"),
        (HEAD + "aliases:\n- a\n- 3", 7, "each entry of 'aliases' must be text"),
        (HEAD + "header: ../a.h", 5, "plain relative include path"),
        (HEAD + "header: /a.h", 5, "plain relative include path"),
        (HEAD + 'header: "a.h\\n#error"', 5, "plain relative include path"),
        (HEAD + "page: !!python/name:os.getcwd", 5, "tags are not accepted"),
        (HEAD + "---\na: 1", 5, "second YAML document"),
        (HEAD + "page: *Impl", 5, "names no anchor"),
        (HEAD + "bases: &a [*a]", 5, "limit of 32 levels"),
        (HEAD + "page: !!str A", 5, "tags are not accepted"),
        (HEAD + "page:\u00a0A\nheader: a.h", 6, "no-break space"),
        ("```yaml\n" + HEAD, 1, "Markdown fence"),
        (HEAD + "[a]: 1", 5, "a key must be text"),
        (HEAD + "<<: 1", 5, "merges only mappings"),
        (HEAD + "fields: [a]", 5, "each entry of 'fields' must be a mapping"),
        (HEAD + "methods:\n- name: f\n  parameters:\n  - {nam: a}", 8, "did you mean 'name'?"),
        pytest.param(HEAD + "bases: " + "[" * 10**6, 5, "limit of 32 levels", id="bottomless"),
        pytest.param(HEAD + "bases: " + "[" * 40 + "]" * 40, 5, "limit of 32 levels", id="deep"),
    ],
)
def test_a_faulty_spec_is_refused_with_its_line_and_cause(text, line, cause):
    message = refusal(load_spec, text)
    assert message.startswith(f"f.yaml:{line}: ")
    assert cause in message


@pytest.mark.parametrize(
    "entry", ["skip: true", "rename: 3", "rebuilt: 'true'", "place: here", "defaults: {a: {b: 1}}"]
)
def test_overrides_coerce_nothing(entry):
    text = f"format: 1\noverrides:\n- match: A\n  {entry}"
    assert refusal(load_overrides, text).startswith("f.yaml:4: ")


def test_a_misspelt_key_is_explained_within_a_mapping_of_names():
    text = "format: 1\noverrides:\n- match: A\n  members:\n    f:\n      renam: g"
    assert refusal(load_overrides, text) == "f.yaml:6: unknown key 'renam'; did you mean 'rename'?"


def test_a_later_anchor_takes_over_the_name():
    text = "a: &x 1\nb: *x\nc: &x [0x10, .inf]\nd: *x"
    data = yaml_document.parse_document(text, "f").data
    assert (data["b"], data["d"]) == (1, (16, float("inf")))


def test_aliases_cannot_expand_without_bound():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    assert "aliases expand past" in refusal(load_overrides, "\n".join(["a0: &a0 x", *levels]))


def test_size_is_limited(monkeypatch):
    monkeypatch.setattr(yaml_document, "MAX_CHARACTERS", 10)
    assert "limit of 10 characters" in refusal(load_spec, SPEC)


@pytest.mark.parametrize(("name", "text"), json_schemas().items(), ids=json_schemas())
def test_the_published_schemas_are_current(name, text):
    path = ROOT / "docs/schema" / name
    if os.environ.get("UPDATE_GOLDEN") == "1":
        path.write_text(text)
    assert path.read_text() == text, "refresh it with UPDATE_GOLDEN=1"


def test_the_schemas_accept_real_files_and_refuse_unknown_keys():
    samples = [("spec", SPEC), ("overrides", OVERRIDES), ("package", dump_manifest(Manifest()))]
    for path in (ROOT / "specs").rglob("*.yaml"):
        kind = "package" if path.name == "package.yaml" else "spec"
        samples.append(("overrides" if path.parent.name == "overrides" else kind, path.read_text()))
    validators = {
        name.removesuffix(".json"): jsonschema.Draft202012Validator(json.loads(text))
        for name, text in json_schemas().items()
    }
    for kind, text in samples:
        validators[kind].validate(yaml.load(text, yaml.CSafeLoader))
    for kind, text in samples[:3]:
        assert not validators[kind].is_valid(yaml.safe_load(text) | {"unknown": 1})

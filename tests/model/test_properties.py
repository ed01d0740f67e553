import dataclasses
from types import UnionType
from typing import get_args, get_origin, get_type_hints

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from torchbindgen.model.cpp_type import UNKNOWN, CppType, TypeSyntaxError, parse_type
from torchbindgen.model.spec import Class, Enum, Function, Manifest, Routine
from torchbindgen.model.spelling import respell
from torchbindgen.model.stored_form import stored_fields
from torchbindgen.model.yaml_format import dump_manifest, dump_spec, load_manifest, load_spec

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)

BUILTINS = ["int", "long", "unsigned long", "long double", "char", "bool"]
NAMES = ["T", "é", "a::b", "torch::Tensor", "at::IntArrayRef", "int64_t", "std::allocator"]
TEMPLATES = ["V", "c10::optional", "std::__cxx11::basic_string", "torch::ExpandingArray"]
TOKENS = [*BUILTINS, *NAMES, *TEMPLATES, "const", "void", "::", "&&", "3", "-1", *"<<>>,*&()[]?+"]


def compound(inner):
    number = st.integers(-9, 2**40).map(lambda value: CppType(str(value)))
    arguments = st.lists(inner | number, min_size=1, max_size=3).map(tuple)
    instance = st.builds(CppType, st.sampled_from(TEMPLATES), arguments, st.booleans())
    scope = instance.map(lambda cpp: cpp.decayed)
    referent = inner.filter(lambda cpp: not cpp.is_reference)
    return st.one_of(
        instance,
        st.builds(CppType, st.just("iterator"), const=st.booleans(), scope=scope),
        st.builds(CppType, st.just("*"), st.tuples(inner), st.booleans()),
        st.builds(CppType, st.sampled_from(["&", "&&"]), st.tuples(referent)),
        st.builds(CppType, st.just("[]"), st.tuples(inner, number)),
        st.builds(CppType, st.just("()"), arguments.filter(lambda a: a[0].name[-1:].isalpha())),
    )


leaves = st.builds(CppType, st.sampled_from(BUILTINS + NAMES), const=st.booleans())
types = st.recursive(leaves | st.just(UNKNOWN), compound, max_leaves=6)

# Text that YAML would take for something else, among any text at all.
AWKWARD = ["1e-5", "0o7", "no", "null", "~", "", "{}", "a: b", "- a", "#", "<<", "=", " a", "a\n"]
texts = st.sampled_from(AWKWARD) | st.text(max_size=8)
identifiers = st.sampled_from(["x", "é", "_1", "true", "null", "on", "NULL"])
BY_KEY = {
    "name": identifiers,
    "storage": st.none() | identifiers,
    "header": st.sampled_from([None, "a.h", "my nets/é.h"]),
    "aliases": st.sampled_from([(), ("a::b",)]),
}


def values(annotation):
    """A strategy read off the model's annotations, so that it covers fields added later."""
    if annotation is CppType:
        return types.map(respell)
    if annotation is str:
        return texts
    if dataclasses.is_dataclass(annotation):
        hints = get_type_hints(annotation)
        keys = [field.name for field in stored_fields(annotation)]
        chosen = {key: BY_KEY[key] if key in BY_KEY else values(hints[key]) for key in keys}
        if "constructors" in chosen:
            nameless = values(Routine).map(lambda each: dataclasses.replace(each, name=""))
            chosen["constructors"] = st.tuples(nameless)
        return st.builds(annotation, **chosen)
    if get_origin(annotation) is tuple:
        return st.lists(values(get_args(annotation)[0]), max_size=2).map(tuple)
    if get_origin(annotation) is UnionType:
        return st.one_of(*map(values, get_args(annotation)))
    return st.from_type(annotation)


@seeded
@given(types)
def test_a_printed_type_parses_to_itself(cpp):
    assert parse_type(str(cpp)) == cpp


@seeded
@given(types)
def test_respelling_settles_at_once(cpp):
    respelled = respell(cpp)
    assert respell(respelled) == respelled == parse_type(str(respelled))


@seeded
@given(st.lists(st.sampled_from(TOKENS), max_size=6).map(" ".join))
def test_any_text_is_refused_or_round_trips(text):
    try:
        cpp = parse_type(text)
    except TypeSyntaxError as error:
        assert repr(text) in str(error)
    else:
        assert parse_type(str(cpp)) == cpp


@settings(seeded, max_examples=50)
@given(values(Class) | values(Enum) | values(Function))
def test_a_dumped_spec_loads_as_itself(spec):
    assert load_spec(dump_spec(spec), "f") == spec


@seeded
@given(values(Manifest))
def test_a_dumped_manifest_loads_as_itself(manifest):
    assert load_manifest(dump_manifest(manifest), "f") == manifest

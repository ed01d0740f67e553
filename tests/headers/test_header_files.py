"""Headers as files: their encodings, order, errors, and when they are read again."""

import codecs

import pytest

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import parse_type
from torchbindgen.readers.headers import reader

OPTIONS = """\
/// Größe.
struct Options {
  /* é */ TORCH_ARG(int, size) = 3;
};
"""


def includes(reading):
    return [path.name for path in reading.declarations.includes]


def test_a_header_saved_on_windows_in_a_folder_with_accents(read, write):
    text = codecs.BOM_UTF8 + OPTIONS.replace("\n", "\r\n").encode()
    spec = read(write("mes modèles/réseau 1.h", text))["Options"]
    assert (spec.doc, spec.header) == ("Größe.", "réseau 1.h")
    assert [(option.default, option.storage) for option in spec.options] == [("3", "size_")]


def test_a_legacy_encoding_costs_only_the_accents(read, write):
    spec = read(write("a.h", OPTIONS.encode("cp1252")))["Options"]
    assert spec.doc == "Gr\ufffd\ufffde."
    assert [(option.default, option.storage) for option in spec.options] == [("3", "size_")]


def test_a_header_that_is_not_listed_gives_only_what_is_needed(read, write):
    base = write("base.h", "struct Base { int x; }; struct Unused {};")
    reading = read(write("a.h", '#include "base.h"\nstruct A : Base {};'))
    assert list(reading.specs) == ["A", "Base"]
    assert reading["Base"].base_only
    assert base in reading.declarations.files


def test_a_base_that_a_signature_names_is_a_class_of_its_own(read, write):
    write("base.h", "struct Base { int x; };")
    text = """#include "base.h"
    template <class T> struct Scaled { Scaled& twice(); };
    struct A : Base, Scaled<float>, Scaled<int> {};
    struct User { User(const Base& base); };
    void use(Scaled<float>* scaled);"""
    reading = read(write("a.h", text))
    assert not reading["Base"].base_only and not reading["Scaled<float>"].base_only
    assert reading["Scaled<int>"].base_only


def test_a_header_without_a_guard_is_included_once(read, write):
    reading = read(write("a.h", "struct A {};"), write("b.h", '#include "a.h"\nstruct B : A {};'))
    assert includes(reading) == ["b.h"]
    assert not reading["A"].base_only


def test_headers_that_include_each_other(read, write):
    text = '#ifndef {0}_H\n#define {0}_H\n#include "{1}.h"\nstruct {0} {{}};\n#endif\n'
    first, second = write("A.h", text.format("A", "B")), write("B.h", text.format("B", "A"))
    assert list(read(first, second, write("C.h", "struct C {};")).specs) == ["A", "B", "C"]


def test_headers_that_count_on_others_having_come_first(read, write):
    texts = {"a.h": "struct A : B {};", "b.h": "struct B : C {};", "c.h": "struct C {};"}
    assert includes(read(*map(write, texts, texts.values()))) == ["c.h", "b.h", "a.h"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("struct A {\n  Nope x;\n};", 2, "unknown type name 'Nope'"),
        ("inline int f() {\n\n  return nope;\n}", 3, "undeclared identifier 'nope'"),
        ('\n#include "missing.h"', 2, "'missing.h' file not found"),
        ("\nnamespace open {\n", 2, "expected '}'"),
    ],
)
def test_errors_have_a_file_and_a_line(read, write, text, line, cause):
    header = write("broken.h", text)
    with pytest.raises(UserError, match=cause) as raised:
        read(header)
    assert str(raised.value).startswith(f"{header}:{line}: error: ")


def test_an_encoding_that_compilers_refuse(read, write):
    with pytest.raises(UserError, match=r"UTF-16 .*wide\.h"):
        read(write("wide.h", "struct A {};".encode("utf-16")))


def test_only_the_first_errors_are_shown(read, write):
    headers = [write(name, "Nope x;\n" * 10) for name in ("a.h", "b.h")]
    with pytest.raises(UserError, match=r"and \d+ more$") as raised:
        read(*headers)
    assert str(raised.value).count("error:") == 5


def test_a_missing_guard_that_cannot_be_avoided_is_named(read, write):
    write("shared.h", "struct Shared {};")
    with pytest.raises(UserError, match=r"(?s)shared\.h:1: .*#pragma once"):
        read(*(write(name, '#include "shared.h"') for name in ("a.h", "b.h")))


def test_a_missing_header(read, tmp_path):
    with pytest.raises(UserError, match=r"nope\.h: no such file"):
        read(tmp_path / "nope.h")


def test_an_instantiation_that_fails(read, write):
    header = write("a.h", "template <int N> struct A {};")
    with pytest.raises(UserError, match="cannot instantiate Wrong as A<float>"):
        read(header, instantiate=(("Wrong", parse_type("A<float>")),))


def test_results_are_kept_until_an_included_file_changes(read, write, monkeypatch):
    write("size.h", "#define SIZE 1")
    header = write("a.h", '#include "size.h"\nstruct A { int size = SIZE; };')
    first = read(header).declarations
    with monkeypatch.context() as patch:
        patch.delattr(reader, "read")
        assert read(header).declarations == first
    write("size.h", "#define SIZE 2")
    assert read(header).member("A", "size").default == "2"


def test_a_damaged_result_is_read_again(read, write, header_cache):
    header = write("a.h", "struct A {};")
    before = set(header_cache.iterdir())
    first = read(header).declarations
    (entry,) = set(header_cache.glob("*.declarations")) - before
    entry.write_bytes(entry.read_bytes()[:-10])
    assert read(header).declarations == first

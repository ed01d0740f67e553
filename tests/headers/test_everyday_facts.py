"""What is read besides classes, enums and named functions."""

import pytest

from torchbindgen.model.cpp_type import parse_type

HEADER = """\
#pragma once
#include <pybind11/pybind11.h>
#include <map>
namespace app {
constexpr int kLimit = 3;
extern double rate;
enum : short { kFirst, kSecond };

enum class Bits { kA = 1 };
enum Plain { kPlain };
template <class E, class = std::enable_if_t<std::is_same_v<E, Bits>>> E operator|(E a, E b);

struct Table {
  enum { kColumns = 2 };
  static const int kRows;
  auto begin() const { return cells.begin(); }
  auto end() const { return cells.end(); }
  friend bool operator==(const Table&, const Table&);
  std::map<std::string, int> cells;
};
inline bool operator==(const Table&, const Table&) { return true; }
inline const int Table::kRows = 1;
using Shape = std::vector<int>;
struct Span { int begin(); int end(); };

template <class T = float> struct Cell { T value; };
template <class T> Cell<T> operator-(const Cell<T>& cell) { return {-cell.value}; }
template <class T> struct Unused {};
template <class T> T twice(T value) { return 2 * value; }

struct Metres { double value; };
enum class Unit { kFoot };
void walk(Metres, Unit, pybind11::object);
}
namespace pybind11::detail {
template <> struct type_caster<app::Metres> {
  PYBIND11_TYPE_CASTER(app::Metres, const_name("float"));
};
template <> struct type_caster<app::Unit> { PYBIND11_TYPE_CASTER(app::Unit, const_name("str")); };
}
"""
SOURCE = """\
#include "app.h"
struct Local {};
int use() { return app::Cell<int>{1}.value + sizeof(app::Cell<Local>); }
"""


@pytest.fixture(scope="module")
def app(read, tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (folder / "app.h").write_text(HEADER)
    (folder / "app.cpp").write_text(SOURCE)
    twice = ("twice_int", parse_type("app::twice<int>"))
    return read(folder / "app.h", sources=(folder / "app.cpp",), instantiate=(twice,))


def test_variables(app):
    types = {name: str(app[f"app::{name}"].type) for name in ("kLimit", "rate", "kSecond")}
    assert types == {"kLimit": "const int", "rate": "double", "kSecond": "const short"}
    assert app["app::rate"].symbol and not app["app::kLimit"].symbol
    assert app.member("app::Table", "kColumns").static and "app::Table::kRows" not in app


def test_an_enum_is_flags_if_its_values_combine_into_one_of_its_own(app):
    assert app["app::Bits"].flags and not app["app::Plain"].flags


def test_the_element_of_a_range(app):
    assert str(app["app::Table"].element) == "std::pair<const std::string, int>"
    assert app["app::Span"].element is None


def test_each_free_operator_is_read_once(app):
    overloads = [o for o in app["app::operator"].overloads if not o.unsupported]
    assert sorted((o.name, str(o.parameters[0].type)) for o in overloads) == [
        ("operator-", "const app::Cell<>&"),
        ("operator-", "const app::Cell<int>&"),
        ("operator==", "const app::Table&"),
    ]


def test_instantiations(app):
    assert (app["app::Cell<>"].name, app["app::Cell<int>"].name) == ("Cell", "Cell_int")
    assert app["app::Unused"].unsupported == "template"
    assert app["app::twice<int>"].name == "twice_int"
    assert str(app.routine("app::twice<int>").returns) == "int"


def test_an_alias_of_a_standard_container_makes_no_class(app):
    assert not [name for name in app.specs if name.startswith("std::")]


def test_casters(app):
    assert (app["app::Metres"].caster, app["app::Unit"].caster) == ("float", "str")
    assert app["app::Table"].caster is None
    assert not [name for name in app.specs if name.startswith("pybind11")]

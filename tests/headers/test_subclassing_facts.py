"""What a spec tells a subclass: virtual methods of any access, and protected constructors."""

import pytest

HEADER = """
struct Shape {
  virtual ~Shape() = default;
  virtual int sides() const noexcept = 0;
  virtual int maybe() noexcept(sizeof(int) == 1) { return 0; }
  virtual int surely() noexcept(sizeof(char) == 1) { return 0; }
  virtual int named() & { return 0; }
  int plain() & noexcept { return 0; }
 protected:
  virtual double scale(double by) { return by; }
  int helper() { return 0; }
 private:
  virtual void secret() {}
};
struct Square final : Shape {
  int sides() const noexcept final { return 4; }
  using Shape::scale;
};
class Guarded {
 protected:
  Guarded() = default;
  explicit Guarded(int size) {}
  Guarded(const Guarded&) = default;
 private:
  explicit Guarded(double) {}
};
struct Inheriting : Guarded { using Guarded::Guarded; };
struct Referring { virtual void f() = 0; int& target; };
template <class Base> struct Mixin final : Base {
  int sides() const noexcept override { return 1; }
 protected:
  explicit Mixin(int size) {}
  double scale(double by) final { return by; }
 private:
  void secret() {}
  void hidden() {}
};
using Mixed = Mixin<Shape>;
"""


@pytest.fixture(scope="module")
def shapes(read, tmp_path_factory):
    header = tmp_path_factory.mktemp("shapes") / "shapes.h"
    header.write_text(HEADER)
    return read(header)


def facts(spec):
    flags = ("final", "noexcept", "lvalue_qualified")
    return {
        m.name: " ".join([m.access, *(f for f in flags if getattr(m, f))]) for m in spec.methods
    }


def constructors(spec):
    return [(c.access, *(str(p.type) for p in c.parameters)) for c in spec.constructors]


def test_virtual_methods_of_any_access(shapes):
    assert facts(shapes["Shape"]) == {
        "sides": "public noexcept",
        "maybe": "public",
        "surely": "public noexcept",
        "named": "public lvalue_qualified",
        "plain": "public",
        "scale": "protected",
        "secret": "private",
    }
    assert facts(shapes["Square"]) == {"sides": "public final noexcept", "scale": "public"}
    assert facts(shapes["Mixin<Shape>"]) == {
        "sides": "public noexcept",
        "scale": "protected final",
        "secret": "private",
    }


def test_final_classes(shapes):
    assert {cpp for cpp, spec in shapes.specs.items() if spec.final} == {"Square", "Mixin<Shape>"}


def test_constructors_that_only_a_subclass_can_call(shapes):
    assert constructors(shapes["Shape"]) == [("public",)]
    assert constructors(shapes["Guarded"]) == [("protected",), ("protected", "int")]
    assert constructors(shapes["Inheriting"]) == [("public",), ("protected", "int")]
    assert constructors(shapes["Mixin<Shape>"]) == [("protected", "int")]
    assert constructors(shapes["Referring"]) == []

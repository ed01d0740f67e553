import json
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from spec_builders import cls, documented, field, method, option
from torchbindgen.diff import Change, compare, format_changes
from torchbindgen.model.cpp_type import parse_type
from torchbindgen.model.spec import Enum, Enumerator


def outline(old, new):
    return [(c.subject, c.member, c.change, c.breaking) for c in compare(old, new)]


def taking(*parameters, **facts):
    return cls("A", methods=[method("void f", *parameters, **facts)])


def test_classes_and_members_come_and_go():
    old = [cls("A", options=[option("int a")]), cls("B"), cls("D")]
    new = [cls("A", options=[option("int b")]), cls("C"), cls("D", vanished=True)]
    assert outline(old, new) == [
        ("A", "a", "removed", True),
        ("A", "b", "added", False),
        ("B", None, "removed", True),
        ("C", None, "added", False),
        ("D", None, "removed", True),
    ]


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [
        (taking("int a"), taking("int a", "int b = 1"), False),
        (taking("int a"), taking("int a = 1"), False),
        (taking("T a"), taking("const T& a"), False),
        (taking(), taking(const=True), False),
        (taking(const=True), taking(), True),
        (taking("int a"), taking("int a", "int b"), True),
        (taking("int a = 1"), taking("int b = 1", "int a = 1"), True),
        (taking("int a", "int b = 1"), taking("int a"), True),
        (taking("int a = 1"), taking("int a"), True),
        (taking("int a = 1"), taking("int a = 2"), True),
        (taking('T a = "x y"'), taking('T a = "xy"'), True),
        (taking("int a"), taking("int b"), True),
        (taking("int64_t a"), taking("int a"), True),
        (taking("int a"), taking("bool a"), True),
        (documented(taking("int a = ?")), taking("int a"), True),
        (documented(taking("int a")), taking("bool a"), True),
        (taking(), cls("A", fields=[field("int f")]), True),
    ],
)
def test_a_changed_member(old, new, breaking):
    assert outline([old], [new]) == [("A", "f", "changed", breaking)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (taking("c10::optional<long> a = c10::nullopt"), taking("std::optional<int64_t> a = {}")),
        (taking("double a = 1e-5"), taking("double a = 0.00001")),
        (taking("at::Tensor a = torch::Tensor()"), taking("at::Tensor a = {}")),
        (documented(taking("? a = ?")), taking("const T& a = {}", const=True)),
        (documented(taking("int* arg0")), taking("int64_t& a")),
        (documented(cls("A", options=[option("int a")])), cls("A", options=[option("int a = 1")])),
        (documented(cls("A")), cls("A", fields=[field("int a", access="private")], abstract=True)),
        (documented(cls("A")), cls("A", methods=[method("void f", unsupported="template")])),
        (documented(cls("Alias")), cls("T<1>", name="Alias", aliases=("Alias",))),
    ],
)
def test_spelling_and_what_one_side_cannot_know_are_no_change(one, other):
    assert compare([one], [other]) == compare([other], [one]) == []


def family(on_base, on_derived, base_only=False):
    name = "Base<1>" if base_only else "Base"
    base = cls(name, methods=on_base, base_only=base_only)
    return [base, cls("Derived", bases=[name], methods=on_derived)]


def test_inherited_members_count_as_the_derived_classes_own():
    f, g = method("void f"), method("void f", "int a")
    assert outline(family([], [f], True), family([f], [], True)) == []
    assert outline(family([f], [], True), family([], [], True)) == [
        ("Derived", "f", "removed", True)
    ]
    assert outline(family([f], []), family([], [])) == [("Base", "f", "removed", True)]
    assert outline(family([f], []), family([f], [g])) == [("Derived", "f", "changed", True)]


def test_members_of_a_base_without_a_spec_are_unknown():
    base, derived = family([method("void f")], [], base_only=True)
    assert (
        compare([base, derived], [derived]) == compare([documented(derived)], [base, derived]) == []
    )


def test_a_change_to_module_is_listed_once():
    def modules(*methods):
        return [cls("Module", methods=methods, base_only=True), cls("Derived", bases=["Module"])]

    assert outline(modules(), modules(method("void f"))) == [("Module", "f", "added", False)]


def test_two_overloads_that_javadoc_shows_as_a_default_are_no_change():
    pages = [documented(taking("int a", "int b = ?"))]
    headers = [cls("A", methods=[method("void f", "int a", "int b"), method("void f", "int a")])]
    assert compare(pages, headers) == compare(headers, pages) == []


def test_an_instantiation_that_only_javacpp_made_is_no_change():
    pages = [documented(cls("T<1>")), documented(cls("T<2>"))]
    assert compare(pages, [cls("T<2>")]) == compare([cls("T<2>")], pages) == []
    assert outline(pages, pages[1:]) == [("T<1>", None, "removed", True)]


def test_a_field_that_turns_private_is_removed():
    old, new = (cls("A", fields=[field("int a", access=each)]) for each in ("public", "private"))
    assert outline([old], [new]) == [("A", "a", "removed", True)]


def test_changes_to_a_class_or_enum_as_a_whole():
    [change] = compare([cls("A", holder=parse_type("H"))], [cls("A", abstract=True)])
    assert change.details == ("it is now abstract", "the holder H was removed")
    old = Enum(name="E", cpp=parse_type("E"), values=(Enumerator(name="X", value=0),))
    new = replace(old, values=(Enumerator(name="X", value=1),))
    assert outline([old], [new]) == [("E", "X", "changed", True)]


def test_text_and_json():
    changes = compare([taking("int a = 1")], [taking("int a = 2"), cls("B")])
    assert format_changes(changes, "text") == (
        "A\n  changed void f(int a = 2) [breaking]\n    was void f(int a = 1)\n"
        "    the default of a changed from 1 to 2\n\nB\n  added\n\n"
        "1 added, 0 removed, 1 changed; 1 breaking.\n"
    )
    data = json.loads(format_changes(changes, "json"))
    assert (data["format"], [each["breaking"] for each in data["changes"]]) == (1, [True, False])
    assert format_changes([], "markdown") == "No changes.\n"


def test_input_stays_text_in_markdown():
    text = "`a`` <img src=x>\n# [b](c) *d*`"
    change = Change(subject=text, change="changed", breaking=True, now=text, details=(text,))
    html = MarkdownIt().render(format_changes([change], "markdown"))
    assert html.count("<code>`a`` &lt;img src=x&gt; # [b](c) *d*`</code>") == 3
    assert "<strong>breaking</strong>" in html


def gauge(**members):
    return documented(cls("A", **members))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (gauge(fields=[field("int f")]), gauge()),
        (documented(taking("bool on = ?")), documented(taking("bool on"))),
        (taking("bool on = true"), documented(taking("bool on"))),
        (
            gauge(methods=[method("void f"), method("void f", "bool on")]),
            documented(taking("bool on")),
        ),
    ],
    ids=["field", "default", "default of a header", "shortened overload"],
)
def test_what_newer_pages_omit_is_not_breaking(old, new):
    assert not any(change.breaking for change in compare([old], [new]))


def test_an_omitted_field_is_still_listed():
    [change] = compare([gauge(fields=[field("int f")])], [gauge()])
    assert (change.member, change.change) == ("f", "removed")
    assert "C++ may still have it" in change.details[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (documented(taking()), gauge()),
        (gauge(fields=[field("int f")]), cls("A")),
        (
            gauge(methods=[method("void f", "double x"), method("void f", "bool on")]),
            documented(taking("bool on")),
        ),
    ],
    ids=["method", "field that the headers lack", "overload of its own"],
)
def test_what_is_really_gone_is_breaking(old, new):
    assert outline([old], [new]) == [("A", "f", "removed", True)]


def test_newer_pages_need_not_have_holders():
    static = method("H f", static=True, on_holder=True)
    old = gauge(holder=parse_type("H"), methods=[static])
    assert compare([old], [gauge()]) == []
    assert outline([old], [gauge(holder=parse_type("H"))]) == [("A", "f", "removed", True)]

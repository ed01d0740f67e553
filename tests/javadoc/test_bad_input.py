"""Each fault is a UserError that names the file, the line where there is one, and the cause."""

from pathlib import Path

import pytest

from javadoc.javadoc_inputs import (
    JDKS,
    PAGES,
    archive,
    in_demo,
    outline,
    pages_of,
    read,
    write_class,
)
from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc import files, read_pages

HEAD = '@Namespace("demo") public class A extends Pointer'
ERROR_PAGE = "<html><body><h1>404 Not Found</h1><hr><pre>nginx</pre></body></html>"


def refused(path, cause, file=None, line=None):
    with pytest.raises(UserError, match=cause) as raised:
        read(path)
    assert (Path(raised.value.file), raised.value.line) == (file or path, line)


@pytest.mark.parametrize("name", ["folder", "api.jar", "Page.html"])
def test_a_missing_path(name, tmp_path):
    refused(tmp_path / name, "No such file")


def test_an_empty_folder_or_archive(tmp_path):
    refused(tmp_path, "no Javadoc class pages")
    refused(archive(tmp_path / "api.jar", {"A.class": ""}), "no Javadoc class pages")


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_truncated_jar(kept, tmp_path):
    jar = archive(tmp_path / "api.jar", pages_of("jdk8"))
    data = jar.read_bytes()
    jar.write_bytes(data[: int(len(data) * kept)])
    refused(jar, "truncated or corrupt")


def test_a_corrupt_member(tmp_path):
    jar = archive(tmp_path / "api.jar", {"A.html": pages_of("jdk8")["Blur2dImpl.html"]})
    data = jar.read_bytes()
    jar.write_bytes(data[:200] + bytes(50) + data[250:])
    refused(jar, "truncated or corrupt", jar / "A.html")


@pytest.mark.parametrize("text", [ERROR_PAGE, "", "\0\1\2"])
def test_what_is_no_class_page(text, tmp_path):
    page = tmp_path / "LinearImpl.html"
    page.write_text(text)
    refused(page, "no Java class declaration")
    refused(tmp_path, "no Java class declaration", page)


FAULTY_PAGES = {
    "no Java class declaration": lambda folder: (folder / "B.html").write_text(ERROR_PAGE),
    "cut short": lambda folder: (folder / "B.html").write_bytes(
        pages_of("jdk17")["Blur2dImpl.html"][:-2000]
    ),
    "cannot read the C++ name": lambda folder: write_class(
        folder, "B", '@Name("demo::B<") public class B extends Pointer'
    ),
    "inherits from itself": lambda folder: (
        write_class(folder, "B", '@Namespace("demo") public class B extends B2')
        and write_class(folder, "B2", '@Namespace("demo") public class B2 extends B')
    ),
}


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "jar"])
@pytest.mark.parametrize("cause", FAULTY_PAGES)
def test_a_faulty_page_among_others_is_reported_and_left_out(cause, packed, tmp_path):
    write_class(tmp_path, "A", HEAD, "public void f()")
    FAULTY_PAGES[cause](tmp_path)
    pages = {page.name: page.read_bytes() for page in tmp_path.iterdir()}
    path = archive(tmp_path / "api.jar", pages) if packed else tmp_path
    documentation = read_pages([path], in_demo)
    assert outline(documentation.specs) == {"A": ["void f()"]}
    assert cause in str(documentation.left_out[0])
    assert Path(documentation.left_out[0].file) == path / "B.html"


def test_text_in_another_encoding_is_not_lost_in_silence(tmp_path):
    write_class(tmp_path, "A", HEAD)
    (tmp_path / "B.txt").write_text(HEAD, encoding="utf-16")
    [fault] = read_pages([tmp_path], in_demo).left_out
    assert "B.txt" in str(fault) and "UTF-8" in str(fault)


def test_a_faulty_page_that_the_user_named_is_an_error(tmp_path):
    good = write_class(tmp_path, "A", HEAD)
    bad = write_class(tmp_path, "B", HEAD.replace("A", "B"), "public void g(int a int b)")
    with pytest.raises(UserError, match=r"B\.html:3: cannot read"):
        read_pages([good, bad], in_demo)


def test_a_faulty_signature_costs_no_other(tmp_path):
    write_class(
        tmp_path,
        "demo",
        "public class demo extends demo",
        '@Namespace("demo") public static void f()',
        '@Namespace("demo") public static void g(int a int b)',
    )
    documentation = read_pages([tmp_path], in_demo)
    assert outline(documentation.specs) == {"f": ["void f()"]}
    assert [fault.line for fault in documentation.left_out] == [4]


@pytest.mark.parametrize("jdk", JDKS)
def test_a_page_cut_short(jdk, tmp_path):
    page = tmp_path / "A.html"
    page.write_bytes(pages_of(jdk)["Blur2dImpl.html"][:-2000])
    refused(page, "cut short")


def test_javadoc_that_is_not_javacpps(tmp_path):
    write_class(tmp_path, "Stack", "public class Stack<E> extends Vector<E>", "public E pop()")
    refused(tmp_path, "not JavaCPP's")


def test_nothing_in_scope_names_what_there_is():
    with pytest.raises(UserError, match=r"--namespace .*demo"):
        read(PAGES / "jdk8", scope=lambda cpp: False)


def test_a_broken_signature(tmp_path):
    page = write_class(tmp_path, "A", HEAD, "public void f()", "public void g(int a int b)")
    refused(page, "expected ',' or '\\)', found 'int'", line=4)


@pytest.mark.parametrize("name", ["demo::A<", "demo::../A", "demo::delete"])
def test_a_name_that_is_not_cpp(name, tmp_path):
    page = write_class(tmp_path, "A", f'@Name("{name}") public class A extends Pointer')
    refused(page, r"C\+\+", line=2)


def test_an_inheritance_cycle(tmp_path):
    page = write_class(tmp_path, "A", '@Namespace("demo") public class A extends B')
    write_class(tmp_path, "B", '@Namespace("demo") public class B extends A')
    refused(tmp_path, "inherits from itself", page, line=2)


def test_the_limit_of_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_PAGE_BYTES", 2**20)
    page = tmp_path / "A.html"
    page.write_bytes(b" " * (2**20 + 1))
    refused(page, "larger than 1 MiB")
    jar = archive(tmp_path / "api.jar", {"A.html": page.read_bytes()})
    refused(jar, "larger than 1 MiB", jar / "A.html")


def test_a_page_past_the_default_limits_of_libxml2_is_read_whole(tmp_path):
    page = write_class(tmp_path, "A", HEAD, "public void f()")
    page.write_text(page.read_text().replace("<body>", f"<body><p>{'x' * 11_000_000}</p>"))
    assert outline(read(page)) == {"A": ["void f()"]}


@pytest.mark.parametrize(
    "member",
    [
        f"public {'List<' * 100}A{'>' * 100} f()",
        f"@Cast({'{' * 100}{'}' * 100}) public A f()",
        f'@Cast("{"V<" * 100}int{">" * 100}") public A f()',
    ],
    ids=["generics", "annotation", "cast"],
)
def test_the_limit_of_nesting_in_a_signature(member, tmp_path):
    refused(write_class(tmp_path, "A", HEAD, member), "limit of 64 levels", line=3)


def test_the_limit_of_nesting_in_html(tmp_path):
    page = write_class(tmp_path, "A", HEAD, "public void f()")
    page.write_text(page.read_text().replace("<body>", "<body>" + "<div>" * 5000))
    refused(page, "nests deeper", line=1)

"""Each fault is a UserError that names the file, the line where there is one, and the cause."""

from pathlib import Path

import pytest

from javadoc.javadoc_inputs import JDKS, PAGES, archive, outline, pages_of, read, write_class
from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc import files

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
    write_class(tmp_path, "A", HEAD)
    refused(page, "no Java class declaration")
    refused(tmp_path, "no Java class declaration", page)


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

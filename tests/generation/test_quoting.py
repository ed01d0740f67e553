"""Text from the input stays text."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from torchbindgen.render import quoting
from torchbindgen.render.wrapping import WIDTH, wrap_cpp

TEXT = st.text(st.sampled_from("\"'\\\n\r\t\0 {}(),?%é增\u2028a"), max_size=12)
seeded = settings(derandomize=True, deadline=None)


@seeded
@given(TEXT)
@example('""""')
def test_a_docstring_holds_its_text(text):
    assert ast.literal_eval(quoting.docstring(text)).removesuffix("\n") == text.strip()


@seeded
@given(TEXT)
def test_a_cpp_string_holds_its_bytes(text):
    # Python's bytes literals have the same octal escapes.
    assert ast.literal_eval(f"b{quoting.cpp_string(text)}") == text.encode()


@seeded
@given(st.lists(st.tuples(TEXT, st.integers(0, 30)), min_size=1, max_size=6))
def test_wrapping_cpp_changes_no_meaning(texts):
    # Python reads such a call as C++ does, adjacent literals included.
    arguments = ", ".join(f"g({quoting.cpp_string(text * count)})" for text, count in texts)
    source = f"f({arguments})"
    wrapped = wrap_cpp(source)
    assert max(map(len, wrapped.splitlines())) <= WIDTH
    assert ast.dump(ast.parse(wrapped)) == ast.dump(ast.parse(source))


@pytest.mark.parametrize("text", ['a "b" \\', "${CMAKE_VERSION}", '") message("x', "é # #"])
def test_cmake_sees_a_string_as_it_was(tmp_path, text):
    script = tmp_path / "script.cmake"
    script.write_text(f"message({quoting.cmake_string(text)})")
    cmake = Path(sys.executable).with_name("cmake")
    assert (
        subprocess.run([cmake, "-P", script], capture_output=True, text=True).stderr == f"{text}\n"
    )

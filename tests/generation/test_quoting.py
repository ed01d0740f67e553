"""Text from the input stays text."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torchbindgen.render.folding import fold

from torchbindgen.render import quoting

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
@given(TEXT, TEXT)
@example('""', '"""')
def test_folding_changes_no_meaning(doc, argument):
    long = f"call({'a, ' * 40}{argument!r}, (b,))"
    docstring = quoting.docstring(f"{doc}\n{long}\n{doc}")
    source = f"def f():\n    {docstring}\n    return {long}\n"
    assert fold(source) != source
    assert ast.dump(ast.parse(fold(source))) == ast.dump(ast.parse(source))


@pytest.mark.parametrize("text", ['a "b" \\', "${CMAKE_VERSION}", '") message("x', "é # #"])
def test_cmake_sees_a_string_as_it_was(tmp_path, text):
    script = tmp_path / "script.cmake"
    script.write_text(f"message({quoting.cmake_string(text)})")
    cmake = Path(sys.executable).with_name("cmake")
    assert (
        subprocess.run([cmake, "-P", script], capture_output=True, text=True).stderr == f"{text}\n"
    )

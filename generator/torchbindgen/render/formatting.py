"""Lays generated code out: Python with ruff, and C++ with clang-format."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from ruff.__main__ import find_ruff_bin

WIDTH = 100
_OPTIONS = (
    "--isolated",
    "--no-cache",
    "--quiet",
    f"--line-length={WIDTH}",
    "--target-version=py311",
)
_CPP_STYLE = {
    "BasedOnStyle": "Google",
    "ColumnLimit": WIDTH,
    "DerivePointerAlignment": False,
    "CommentPragmas": "^ (Member|Spec): ",  # build/blame.py reads these, a line each
    "SortIncludes": "Never",  # some headers count on others having come first
}


def formatted(sources: dict[str, str]) -> dict[str, str]:
    """The formatted sources, by file name. The suffix tells a stub from a module."""
    return _rewritten([find_ruff_bin(), "format", *_OPTIONS], sources)


def formatted_cpp(sources: dict[str, str]) -> dict[str, str]:
    # Found without importing its package, which is slow to import.
    package = find_spec("clang_format")
    assert package and package.origin
    program = Path(package.origin).with_name("data") / "bin/clang-format"
    return _rewritten([str(program), "-i", f"--style={json.dumps(_CPP_STYLE)}"], sources)


def _rewritten(command: Sequence[str], sources: dict[str, str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{n}{Path(name).suffix}") for n, name in enumerate(sources)}
        for name, file in files.items():
            file.write_bytes(sources[name].encode())
        if files:
            subprocess.run([*command, *files.values()], check=True)
        return {name: file.read_bytes().decode() for name, file in files.items()}

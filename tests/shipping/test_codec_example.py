"""The preset of a C library, built and run as the examples' README says."""

import os
import shutil
import sys
from pathlib import Path

from commands import ROOT, python, run

LIMITS = """
import pytest, rle
assert rle.rle_encode(b"ab", bytearray(3), 2, 3) == -1
with pytest.raises(TypeError):
    rle.rle_encode(b"ab", b"read-only", 2, 9)
with pytest.raises(ValueError):
    rle.rle_encode(b"ab", bytearray(2), 2, 4)
"""


def test_bytes_go_there_and_back(tmp_path):
    ignored = shutil.ignore_patterns("build", "generated", "specs", "*.[ao]")
    folder = shutil.copytree(ROOT / "examples/codec", tmp_path / "codec", ignore=ignored)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert (
        "323 bytes became 12, and came back equal: True" in run(["make"], folder, PATH=path).stdout
    )
    python(LIMITS, folder / "generated")

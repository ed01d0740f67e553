"""What a small header becomes. UPDATE_GOLDEN=1 accepts a change."""

import os
import shutil
from pathlib import Path

import pytest

from commands import regenerate

HERE = Path(__file__).parent
FILES = {
    "shard.cpp.txt": "cpp/shard_0.cpp",
    "package.py.txt": "python/__init__.py",
    "package.pyi.txt": "python/__init__.pyi",
    "submodule.pyi.txt": "python/second/__init__.pyi",
    "report.md.txt": "report.md",
}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    shutil.copy(HERE / "sample.h", folder)
    regenerate("parse", "--header", "sample.h", "--package", "sample", cwd=folder)
    regenerate("generate", "--package", "sample", cwd=folder)
    return folder / "generated/sample-src"


@pytest.mark.parametrize(("golden", "name"), FILES.items())
def test_output(generated, golden, name):
    if os.environ.get("UPDATE_GOLDEN") == "1":
        shutil.copy(generated / name, HERE / "golden" / golden)
    assert (generated / name).read_text() == (HERE / "golden" / golden).read_text()

#!/usr/bin/env python3
"""A compiler launcher that spares each test project the compiling of the same runtime.

It hands out the object of the checkout's own build, if that is of the same sources.
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "generated/torchcpp-src/cpp/runtime"
OBJECT = ROOT / "build/torchcpp/CMakeFiles/runtime.dir/cpp/runtime/runtime.cpp.o"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def is_compiled_already(source):
    return (
        source.name == "runtime.cpp"
        and OBJECT.exists()
        and all(file.stat().st_mtime <= OBJECT.stat().st_mtime for file in SOURCES.iterdir())
        and contents(source.parent) == contents(SOURCES)
    )


if __name__ == "__main__":
    command = sys.argv[1:]
    if not is_compiled_already(Path(command[-1])):
        sys.exit(subprocess.call(command))
    subprocess.check_call([*command, "-E"])  # for the list of includes that Ninja asked for
    shutil.copy(OBJECT, command[command.index("-o") + 1])

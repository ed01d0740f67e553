"""Which symbols an extension lacks. A shared module links without them, and fails at import."""

import os
import re
import subprocess
from pathlib import Path

from torchbindgen.build.toolchain import Torch

_UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)")
_LOADED = re.compile(r"\s*(\S+) => (.+) \(0x")
_IN_INTERPRETER = ("Py", "_Py")


def missing_symbols(extension: Path, torch: Torch) -> set[str]:
    own = [line for line in _load(extension, torch) if extension.name in line]
    found = {match[1] for line in own if (match := _UNDEFINED.match(line))}
    return {symbol for symbol in found if not symbol.startswith(_IN_INTERPRETER)}


def loaded_libraries(extension: Path, torch: Torch) -> dict[str, Path]:
    """The shared libraries that it loads, by the names that it asks for."""
    matches = filter(None, map(_LOADED.match, _load(extension, torch)))
    return {match[1]: Path(match[2]).resolve() for match in matches}


def defined_symbols(objects: list[Path]) -> set[str]:
    output = _run("nm", "--defined-only", "--format=posix", *objects)
    return {line.partition(" ")[0] for line in output.splitlines()}


def demangled(symbols: set[str]) -> dict[str, str]:
    ordered = sorted(symbols)
    names = _run("c++filt", *ordered).splitlines() if ordered else []
    return dict(zip(ordered, names, strict=True))


def _load(extension: Path, torch: Torch) -> list[str]:
    search = [str(torch.library_dir), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    output = _run("ldd", "-r", extension.resolve(), LD_LIBRARY_PATH=os.pathsep.join(search))
    return output.splitlines()


def _run(*command: str | Path, **environment: str) -> str:
    return subprocess.run(
        command,
        env=os.environ | environment | {"LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ).stdout

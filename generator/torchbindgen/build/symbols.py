"""Which symbols an extension lacks. A shared module links without them, and fails at import."""

import os
import re
import subprocess
from pathlib import Path

from torchbindgen.build.toolchain import Torch

_UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)")
_IN_INTERPRETER = ("Py", "_Py")


def missing_symbols(extension: Path, torch: Torch) -> set[str]:
    search = [str(torch.root / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    output = _run("ldd", "-r", extension.resolve(), LD_LIBRARY_PATH=os.pathsep.join(search))
    own = [line for line in output.splitlines() if extension.name in line]
    found = {match[1] for line in own if (match := _UNDEFINED.match(line))}
    return {symbol for symbol in found if not symbol.startswith(_IN_INTERPRETER)}


def defined_symbols(files: list[Path]) -> set[str]:
    found: set[str] = set()
    for file in files:
        table = ["--dynamic"] if ".so" in file.suffixes else []
        output = _run("nm", "--defined-only", "--format=posix", *table, file)
        found |= {line.partition(" ")[0] for line in output.splitlines()}
    return found


def demangled(symbols: set[str]) -> dict[str, str]:
    ordered = sorted(symbols)
    names = _run("c++filt", *ordered).splitlines() if ordered else []
    return dict(zip(ordered, names, strict=True))


def _run(*command: str | Path, **environment: str) -> str:
    return subprocess.run(
        command,
        env=os.environ | environment | {"LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ).stdout

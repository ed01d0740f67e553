"""Lays generated Python out with ruff."""

import subprocess
import tempfile
from pathlib import Path

from ruff.__main__ import find_ruff_bin

from torchbindgen.render.wrapping import WIDTH

_OPTIONS = (
    "--isolated",
    "--no-cache",
    "--quiet",
    f"--line-length={WIDTH}",
    "--target-version=py311",
)


def formatted(sources: dict[str, str]) -> dict[str, str]:
    """By file name, whose suffix tells a stub from a module."""
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{n}{Path(name).suffix}") for n, name in enumerate(sources)}
        for name, file in files.items():
            file.write_bytes(sources[name].encode())
        if files:
            subprocess.run([find_ruff_bin(), "format", *_OPTIONS, *files.values()], check=True)
        return {name: file.read_bytes().decode() for name, file in files.items()}

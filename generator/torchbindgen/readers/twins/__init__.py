"""Reads the signatures of torch's Python classes and functions."""

import ast
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.fingerprints import digest
from torchbindgen.model.staging import write_changes
from torchbindgen.model.twin import Kind, TwinParameter, Twins, TwinSignature

_PROBE = Path(__file__).with_name("probe.py")


def read_twins(torch_identity: str, cache: Path) -> Twins:
    """Imports torch in another process, and only when the cache does not know this one."""
    stored = cache / f"{digest(torch_identity, _PROBE.read_bytes())}.twins"
    try:
        found = json.loads(stored.read_bytes())
        with suppress(OSError):
            os.utime(stored)  # marks it as recently used
    except (OSError, ValueError):
        probe = subprocess.run([sys.executable, "-P", _PROBE], capture_output=True, text=True)
        if probe.returncode:
            cause = probe.stderr.strip().rpartition("\n")[2]
            raise UserError(f"torch is installed but does not import: {cause}") from None
        found = json.loads(probe.stdout.splitlines()[-1])
        write_changes({stored: json.dumps(found)})
    signatures = {name: parse_signature(text) for name, text in found["signatures"].items()}
    return Twins(signatures, frozenset(found["module_attributes"]))


def parse_signature(text: str) -> TwinSignature:
    """Parses `a, b=1, *, c=None`. Raises SyntaxError."""
    function = ast.parse(f"lambda {text}: 0", mode="eval").body
    if not isinstance(function, ast.Lambda):
        raise SyntaxError("not a list of parameters")
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    groups: list[tuple[Kind, list[tuple[ast.arg | None, ast.expr | None]]]] = [
        ("positional", list(zip(positional, defaults, strict=True))),
        ("args", [(arguments.vararg, None)]),
        ("keyword", list(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))),
        ("kwargs", [(arguments.kwarg, None)]),
    ]
    return tuple(
        TwinParameter(argument.arg, kind, ast.unparse(default) if default else None)
        for kind, members in groups
        for argument, default in members
        if argument
    )

"""Reads the signatures of torch's Python classes and functions."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.fingerprints import digest
from torchbindgen.model.staging import write_changes
from torchbindgen.model.twin import Twins, parse_signature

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

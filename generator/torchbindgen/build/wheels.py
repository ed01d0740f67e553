"""Packs a built package as a wheel. auditwheel adds the libraries that it needs, and its tags."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

from packaging import tags, utils, version
from wheel.wheelfile import WheelFile

from torchbindgen import __version__
from torchbindgen.build.toolchain import Torch
from torchbindgen.errors import UserError
from torchbindgen.model.staging import write_changes


def checked_version(text: str) -> str:
    try:
        return str(version.Version(text))
    except version.InvalidVersion:
        raise UserError(f"{text!r} is not a valid version, such as 1.2.0") from None


def write_wheel(
    folder: Path,
    package: str,
    release: str,
    torch: Torch,
    files: Mapping[str, bytes],
    libraries: Sequence[Path],
) -> Path:
    """`files` are by their paths within the package. `libraries` are those that it links."""
    best = next(iter(tags.cpython_tags()))
    tag = f"{best.interpreter}-{best.abi}-{sysconfig.get_platform().replace('-', '_')}"
    name = utils.canonicalize_name(package.strip("_")).replace("-", "_")
    information = {
        "METADATA": {
            "Metadata-Version": "2.1",
            "Name": name,
            "Version": release,
            "Summary": "Python bindings of libtorch C++ code",
            "Requires-Dist": f"torch=={torch.version}",
        },
        "WHEEL": {
            "Wheel-Version": "1.0",
            "Generator": f"torchbindgen ({__version__})",
            "Root-Is-Purelib": "false",
            "Tag": tag,
        },
    }
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, f"{name}-{release}-{tag}.whl")
        with WheelFile(plain, "w") as wheel:
            for member, contents in sorted(files.items()):
                wheel.writestr(f"{package}/{member}", contents)
            for member, fields in information.items():
                text = "".join(f"{key}: {value}\n" for key, value in fields.items())
                wheel.writestr(f"{name}-{release}.dist-info/{member}", text)
        repaired = _repair(plain, Path(scratch, "repaired"), torch, libraries)
        write_changes({folder / repaired.name: repaired.read_bytes()})
    return folder / repaired.name


def _repair(wheel: Path, folder: Path, torch: Torch, libraries: Sequence[Path]) -> Path:
    command = [sys.executable, "-P", "-m", "auditwheel", "repair", "-w", str(folder), str(wheel)]
    command += [f"--exclude={name}" for name in _provided_by(torch)]
    # The environment's programs are not on PATH unless it is activated.
    patchelf = [f.locate() for f in metadata.files("patchelf") or () if f.name == "patchelf"]
    search = {
        "PATH": [Path(program).parent for program in patchelf],
        "AUDITWHEEL_LD_LIBRARY_PATH": [library.parent for library in libraries],
    }
    environment = dict(os.environ)
    for name, folders in search.items():
        environment[name] = os.pathsep.join(filter(None, [*map(str, folders), os.getenv(name)]))
    result = subprocess.run(command, env=environment, capture_output=True, errors="replace")
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise UserError(f"auditwheel could not make the wheel: {cause}")
    return next(folder.glob("*.whl"))


def _provided_by(torch: Torch) -> list[str]:
    """Libraries that `import torch` loads. A second copy of one would not share its state."""
    files = [*torch.root.glob("lib/*.so*"), *torch.root.parent.glob("nvidia/*/lib/*.so*")]
    return ["libtorch*.so", "libc10*.so", "libcuda.so*", *sorted({file.name for file in files})]

"""Packs a built package as a wheel."""

import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path

from packaging import tags, utils, version
from wheel.wheelfile import WheelFile

from torchbindgen import __version__
from torchbindgen.errors import UserError
from torchbindgen.model.staging import write_changes


def checked_version(text: str) -> str:
    try:
        return str(version.Version(text))
    except version.InvalidVersion:
        raise UserError(f"{text!r} is not a valid version, such as 1.2.0") from None


def write_wheel(
    folder: Path, package: str, release: str, torch: str, files: Mapping[str, bytes]
) -> Path:
    """`files` are by their paths within the package."""
    best = next(iter(tags.cpython_tags()))
    # Not manylinux: the extension needs this machine's libstdc++ and glibc, or newer ones.
    tag = f"{best.interpreter}-{best.abi}-{sysconfig.get_platform().replace('-', '_')}"
    name = utils.canonicalize_name(package.strip("_")).replace("-", "_")
    information = {
        "METADATA": {
            "Metadata-Version": "2.1",
            "Name": name,
            "Version": release,
            "Summary": "Python bindings of libtorch C++ code",
            "Requires-Dist": f"torch=={torch}",
        },
        "WHEEL": {
            "Wheel-Version": "1.0",
            "Generator": f"torchbindgen ({__version__})",
            "Root-Is-Purelib": "false",
            "Tag": tag,
        },
    }
    path = folder / f"{name}-{release}-{tag}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        with WheelFile(Path(scratch, path.name), "w") as wheel:
            for member, contents in sorted(files.items()):
                wheel.writestr(f"{package}/{member}", contents)
            for member, fields in information.items():
                text = "".join(f"{key}: {value}\n" for key, value in fields.items())
                wheel.writestr(f"{name}-{release}.dist-info/{member}", text)
        write_changes({path: Path(scratch, path.name).read_bytes()})
    return path

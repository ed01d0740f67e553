"""The installed torch and compiler, found without importing torch."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from torchbindgen.errors import UserError


@dataclass(frozen=True)
class Torch:
    root: Path  # of the Python package
    include_dir: Path
    library_dir: Path
    version: str  # without its local part: "2.13.0"
    standard: str
    abi: str

    @property
    def frontend(self) -> Path:
        return self.include_dir / "torch/csrc/api/include"

    @property
    def include_dirs(self) -> tuple[Path, ...]:
        return self.include_dir, self.frontend

    @property
    def version_file(self) -> Path:
        return self.root / "version.py"


def find_torch() -> Torch:
    spec = find_spec("torch")
    if spec is None or spec.origin is None:
        raise UserError("torch is not installed; install it with `pip install torch`")
    root = Path(spec.origin).parent
    configuration = root / "share/cmake/Torch/TorchConfig.cmake"
    if not configuration.exists():
        raise UserError(f"the torch in {root} has no C++ headers; install one from pip")
    cmake = configuration.read_text()
    version = _found(r"__version__ = '([^'+]+)", (root / "version.py").read_text(), "unknown")
    standard = _found(r"CXX_STANDARD (\d+)", cmake, "17")
    abi = _found(r"_GLIBCXX_USE_CXX11_ABI=(\d)", cmake, "1")
    return Torch(root, root / "include", root / "lib", version, standard, abi)


def pybind11_include(torch: Torch) -> Path:
    """torch's own copy if it has one, since only that is sure to share its registered types."""
    if (torch.include_dir / "pybind11/pybind11.h").exists():
        return torch.include_dir
    import pybind11

    return Path(pybind11.get_include())


def find_compiler() -> list[str]:
    """The command, as CMake would choose it."""
    if sys.platform != "linux":
        raise UserError("bindings can be compiled on Linux only")
    command = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    path = shutil.which(command[0])
    if path is None:
        raise UserError(
            f"no C++ compiler found as {command[0]!r}; install g++ or clang++, or set CXX"
        )
    return [path, *command[1:]]


def python_include() -> Path:
    folder = Path(sysconfig.get_path("include"))
    if not (folder / "Python.h").exists():
        raise UserError(f"Python.h is not in {folder}; install python3-dev or its equivalent")
    return folder


def extension_name() -> str:
    return f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"


def parser_flags(torch: Torch) -> tuple[str, ...]:
    """With which libclang sees what the compiler will. It has no standard headers of its own."""
    asked = [*find_compiler(), "-print-file-name=include"]
    builtin = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
    folders = (*torch.include_dirs, pybind11_include(torch), python_include(), builtin)
    flags = [f"-std=c++{torch.standard}", f"-D_GLIBCXX_USE_CXX11_ABI={torch.abi}", "-DNDEBUG"]
    return (*flags, *(part for folder in folders for part in ("-isystem", str(folder))))


def _found(pattern: str, text: str, otherwise: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else otherwise

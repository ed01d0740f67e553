"""Rebuilds a package that is installed as editable, when it is imported after an edit.

Each editable install has a copy of this file, which Python runs as it starts. So it needs only the
standard library, and imports most of that late. Whether there is anything to do, it tells from a
record that each good build leaves: the `signature` of every file that went into it. That may show
a change where there is none, and torchbindgen then finds nothing to do and renews the record. It
never misses one.
"""

# Importing pathlib would slow down every start of Python.
# ruff: noqa: PTH110, PTH112, PTH116, PTH118, PTH120, PTH123, PTH208
import os
import sys

FORMAT = 1
SWITCH = "TORCHBINDGEN_REBUILD"


def signature(path: str) -> list[int] | list[str] | None:
    """Differs after a file is written, and after a folder gains or loses an entry."""
    try:
        if os.path.isdir(path):
            return sorted(n for n in os.listdir(path) if not n.startswith((".", "__pycache__")))
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino]


def torch_release() -> str:
    """The release of the installed torch, found without importing it."""
    import re
    from importlib.util import find_spec

    spec = find_spec("torch")
    if not (spec and spec.origin):
        return ""
    with open(os.path.join(os.path.dirname(spec.origin), "version.py"), encoding="utf-8") as file:
        match = re.search(r"__version__ = ['\"]([^'\"+]+)", file.read())
    return match[1] if match else ""


class Finder:
    """`folders` are the built package, and then any with the user's modules in that package."""

    def __init__(
        self, package: str, root: str, folders: list[str], record: str, given: str
    ) -> None:
        self.package, self.root, self.folders = package, root, folders
        self.record, self.given = record, given

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != self.package:
            return None
        from importlib.util import spec_from_file_location

        if os.environ.get(SWITCH) != "0" and not self._is_current():
            self._rebuild()
        start = os.path.join(self.folders[0], "__init__.py")
        if not os.path.exists(start):
            raise ImportError(f"{self.folders[0]} is gone; install {self.root} again", name=name)
        return spec_from_file_location(name, start, submodule_search_locations=[*self.folders])

    def _is_current(self) -> bool:
        import json

        try:
            with open(self.record, encoding="utf-8") as file:
                record = json.load(file)
        except (OSError, ValueError):
            return False
        return (
            record["format"] == FORMAT
            and record["runs_on"] == [sys.implementation.cache_tag, torch_release()]
            and all(signature(path) == was for path, was in record["signatures"].items())
        )

    def _rebuild(self) -> None:
        """Builds in another process, as the settings are relative to the project's folder."""
        import subprocess
        from importlib.util import find_spec
        from tempfile import TemporaryFile

        if not os.path.isdir(self.root):
            raise ImportError(f"{self.package} was installed from {self.root}, which is gone")
        if not find_spec("torchbindgen"):
            raise ImportError(
                f"{self.package} is out of date, and rebuilding it needs torchbindgen. Install "
                f"that in this environment, or set {SWITCH}=0 to import the last build."
            )
        command = [sys.executable, "-P", "-m", "torchbindgen.cli.rebuilding"]
        with TemporaryFile("w+", encoding="utf-8", errors="replace") as fault:
            with subprocess.Popen(
                [*command, self.folders[0], self.given],
                cwd=self.root,
                env=os.environ | {"PYTHONIOENCODING": "utf-8:replace", SWITCH: "0"},
                stdin=subprocess.DEVNULL,
                stdout=fault,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            ) as process:
                for line in process.stderr or ():  # a notebook shows sys.stderr, not descriptor 2
                    print(line, end="", file=sys.stderr, flush=True)
            if process.returncode:
                fault.seek(0)
                cause = fault.read().strip() or f"the build ended with status {process.returncode}"
                raise ImportError(f"cannot rebuild {self.package} in {self.root}: {cause}")


def install(package: str, root: str, folders: list[str], record: str, given: str) -> None:
    sys.meta_path.insert(0, Finder(package, root, folders, record, given))  # type: ignore[arg-type]

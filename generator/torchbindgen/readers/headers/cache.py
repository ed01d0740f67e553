"""Keeps the reader's results in the cache. See Note [The one rule] in model/records.py."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from torchbindgen import model
from torchbindgen.errors import UserError
from torchbindgen.model.fingerprints import digest, file_checksum
from torchbindgen.model.records import Record, Value
from torchbindgen.readers.headers.worker import interruptibly

InputChecksums: TypeAlias = dict[Path, str | None]  # as a record's


def torch_identity(frontend: Path) -> str:
    """Changes with every installation of torch, without reading its thousands of headers."""
    landmarks = [frontend / "torch" / name for name in ("torch.h", "version.h")]
    times = [path.stat().st_mtime_ns for path in landmarks if path.exists()]
    return digest(frontend.resolve(), times, list(map(file_checksum, landmarks)))


@cache
def libclang_identity() -> str | None:
    """Changes with the release of libclang, without loading it."""
    package = find_spec("clang")
    if package is None or package.origin is None:
        return None
    return file_checksum(Path(package.origin).with_name("cindex.py"))


def cached(entry: Path, libtorch: str, read: Callable[[], tuple[Value, InputChecksums]]) -> Value:
    """The result in the file `entry`, or that of `read` if one of its inputs has changed.

    `libtorch` is the identity of the precompiled header, whose files are not among the inputs.
    """
    record = Record[Value](entry, key=(_code_identity(), libtorch))
    if stored := record.current():
        return stored.value
    result, inputs = interruptibly(read)
    with suppress(UserError):  # the cache may be deleted at any time
        record.save(result, {str(path): checksum for path, checksum in inputs.items()})
    return result


@cache
def _code_identity() -> str:
    packages = (Path(__file__).parent, Path(model.__file__).parent)
    code = sorted(path for package in packages for path in package.rglob("*.py"))
    return digest(*map(file_checksum, code))

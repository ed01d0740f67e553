"""Where an archive goes and comes from: a file, a pipe or a device, by its path or already open.

C++ reads only by path and seeks as it does, so all but an ordinary file passes through a
temporary one.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TypeAlias

PathOrStream: TypeAlias = str | os.PathLike[str] | IO[bytes]


def name_of(file: PathOrStream) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    return str(getattr(file, "name", "the file"))


@contextmanager
def reading(source: PathOrStream) -> Iterator[Path]:
    """An ordinary file with the source's contents, from its position on."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as stream:
            if Path(source).is_file():
                yield Path(source)
            else:
                with reading(stream) as spooled:
                    yield spooled
        return
    _require_method(source, "read")
    with temporary_file() as spooled:
        with spooled.open("wb") as stream:
            shutil.copyfileobj(source, stream)
        yield spooled


@contextmanager
def writing(destination: PathOrStream) -> Iterator[Path]:
    """An empty file, whose contents reach the destination only if the block succeeds."""
    if not isinstance(destination, str | os.PathLike):
        _require_method(destination, "write")
        with temporary_file() as draft:
            yield draft
            _send(draft, destination)
    elif _is_replaceable(Path(destination)):
        with _replacing(Path(destination)) as draft:
            yield draft
    else:
        with temporary_file() as draft:
            yield draft
            with Path(destination).open("wb") as stream:
                _send(draft, stream)


@contextmanager
def temporary_file() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "archive.pt")
        path.touch()
        yield path


def _require_method(file: object, method: str) -> None:
    if not hasattr(file, method):
        raise TypeError(f"expected a path or a binary file, got {type(file).__name__}")


def _is_replaceable(path: Path) -> bool:
    """Whether it is new or an ordinary file: no pipe or device, nor a nameless /dev/fd/3."""
    return not path.exists() or path.resolve().is_file()


def _send(draft: Path, destination: IO[bytes]) -> None:
    with draft.open("rb") as stream:
        shutil.copyfileobj(stream, destination)
    if hasattr(destination, "flush"):
        destination.flush()


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """The draft takes the file's place only once it is all on the disk."""
    target = path.resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with draft.open("xb") as stream:
            mode = target.stat().st_mode & 0o777 if target.exists() else None
            if mode is not None:
                draft.chmod(mode | 0o600)
            yield draft
            os.fsync(stream.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)

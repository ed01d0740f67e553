"""Keeps the reader's results on disk for as long as nothing that they depend on changes."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from torchbindgen import model
from torchbindgen.readers.headers.request import Declarations, HeaderRequest

_DIGEST_LENGTH = 32


def digest(*parts: object) -> str:
    return _checksum(repr(parts).encode())


def torch_identity(frontend: Path) -> str:
    """Changes with every installation of torch, without reading its thousands of headers."""
    landmarks = [frontend / "torch" / name for name in ("torch.h", "version.h")]
    times = [path.stat().st_mtime_ns for path in landmarks if path.exists()]
    return digest(frontend.resolve(), times, _contents(landmarks))


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A path to write and then rename, so that no reader sees half a file."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f"{uuid4().hex}.tmp"
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


class CacheEntry:
    """One file for each request: a checksum, then the result with the state of its inputs."""

    def __init__(self, request: HeaderRequest, folder: Path) -> None:
        places = [path.resolve() for path in (*request.headers, *request.sources)]
        self._path = folder / f"{digest(request, places, request.split_flags())}.declarations"
        packages = (Path(__file__).parent, Path(model.__file__).parent)
        code = sorted(path for package in packages for path in package.glob("*.py"))
        self._tools = digest(_contents(code), torch_identity(request.frontend))

    def load(self) -> Declarations | None:
        try:
            stored = self._path.read_bytes()
        except OSError:
            return None
        seal, payload = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
        if seal != self._seal(payload):
            return None
        declarations: Declarations
        declarations, contents = pickle.loads(payload)
        return declarations if contents == _contents(declarations.files) else None

    def store(self, declarations: Declarations) -> None:
        payload = pickle.dumps((declarations, _contents(declarations.files)))
        with scratch_file(self._path.parent) as scratch:
            scratch.write_bytes(self._seal(payload) + payload)
            scratch.replace(self._path)

    def _seal(self, payload: bytes) -> bytes:
        """Covers the code as well, so that what another version wrote is never unpickled."""
        return _checksum(self._tools.encode() + payload).encode()


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def _contents(paths: Iterable[Path]) -> list[str | None]:
    return [_checksum(path.read_bytes()) if path.is_file() else None for path in paths]

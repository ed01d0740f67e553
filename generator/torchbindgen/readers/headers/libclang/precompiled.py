"""<torch/torch.h> without function bodies, precompiled once for each user and set of flags.

Every later parse loads it in a fraction of a second. Its name holds a digest of the contents of all
the headers in it, so clang's own check, which goes by modification times, is switched off.

Extensions include <torch/extension.h>, which would add two seconds to every parse, and CUDA needs
everything read in its own way. So each of those has a variant, made when it is first needed.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias

from filelock import FileLock

from torchbindgen.errors import UserError
from torchbindgen.model.fingerprints import Fingerprints, digest
from torchbindgen.model.project import READ_BY_LIBRARIES
from torchbindgen.model.records import Record, mark_used
from torchbindgen.model.staging import staging_path
from torchbindgen.readers.headers.cache import libclang_identity
from torchbindgen.readers.headers.request import CUDA_PATH, PREDEFINED, split_flag
from torchbindgen.readers.headers.worker import interruptibly

HeaderVariant: TypeAlias = Literal["plain", "extension", "cuda"]

# Nothing in the plain header depends on these, but for the choice between the variants.
_FOR_USERS_CODE = ("TORCH_EXTENSION_NAME", "TORCH_API_INCLUDE_EXTENSION_H", "C10_CUDA_NO_CMAKE")


class PrecompiledHeader:
    """The headers are checked once for each object, so make a new one for each reading."""

    def __init__(
        self, flags: Sequence[str], frontend: Path, cache: Path, variant: HeaderVariant = "plain"
    ) -> None:
        self.flags = _bearing_on_libtorch(flags, frontend)
        if variant == "cuda":
            self.flags += tuple(word for word in flags if word.startswith(CUDA_PATH))
        self._given = flags, frontend, cache
        self._variant = variant
        self._variants = {variant: self}
        self._cache = cache
        self._key = digest(self.flags, frontend, variant, libclang_identity())
        self._identity: str | None = None
        self._intact: Path | None = None

    @property
    def identity(self) -> str:
        """Changes with the flags, with libclang, and with any header of libtorch or the system."""
        self._identity = self._identity or self._stored_identity()
        if self._identity is None:
            interruptibly(self.path)
        assert self._identity is not None
        return self._identity

    def variant(self, variant: HeaderVariant) -> "PrecompiledHeader":
        if variant not in self._variants:
            self._variants[variant] = PrecompiledHeader(*self._given, variant)
        return self._variants[variant]

    def path(self) -> Path:
        """The file, which is built if it is missing or damaged."""
        if found := self._find():
            return found
        self._cache.mkdir(parents=True, exist_ok=True)
        # The lock only saves work: without it, each run would build and rename its own copy.
        with FileLock(self._cache / f"{self._key}.lock"):
            self._identity = None
            return self._find() or self._build()

    @contextmanager
    def _record(self) -> Iterator[Record[str]]:
        """The record that keeps `identity`. Its inputs are all the headers that were compiled."""
        contents = Fingerprints(self._cache / f"{self._key}.fingerprints")
        yield Record(self._cache / f"{self._key}.includes", self._key, contents.of)
        with suppress(UserError):
            contents.save()

    def _stored_identity(self) -> str | None:
        with self._record() as record:
            stored = record.current()
        return stored.value if stored else None

    def _find(self) -> Path | None:
        self._identity = self._identity or self._stored_identity()
        for path in self._cache.glob(f"{self._identity}-*.pch"):
            with suppress(OSError):
                # libclang may crash on a damaged one.
                if path == self._intact or path.stem.endswith(_crc(path)):
                    self._intact = path
                    mark_used(path)
                    return path
            path.unlink(missing_ok=True)
        return None

    def _build(self) -> Path:
        # Imported late, so that a hit does not load libclang.
        from torchbindgen.readers.headers.libclang.units import precompile

        scratch = staging_path(self._cache / self._key)
        try:
            headers = precompile(self.flags, self._variant, scratch)
            with self._record() as record:
                inputs = {header: record.checksum_of(header) for header in headers}
                self._identity = digest(self._key, list(inputs.items()))
                path = scratch.replace(self._cache / f"{self._identity}-{_crc(scratch)}.pch")
                record.save(self._identity, inputs)
        finally:
            scratch.unlink(missing_ok=True)
        return path


def _bearing_on_libtorch(flags: Sequence[str], frontend: Path) -> tuple[str, ...]:
    """The flags without a project's own folders and macros, so that projects share the file."""
    own = ("-I", "-include", "-imacros", "-iquote", "-U", PREDEFINED, CUDA_PATH)
    folders, words = split_flag(split_flag(flags, *own)[1], "-isystem")
    macros, words = split_flag(words, "-D")
    macros = [m for m in macros if READ_BY_LIBRARIES.match(m) and not m.startswith(_FOR_USERS_CODE)]
    # libtorch's headers need the folders from its own to the C library's.
    torch = [i for i, folder in enumerate(folders) if frontend.is_relative_to(folder)]
    libc = [i for i, folder in enumerate(folders) if Path(folder, "stdio.h").is_file()]
    needed = folders[min(torch, default=0) : max(libc, default=len(folders)) + 1]
    return (
        *words,
        *(f"-D{macro}" for macro in macros),
        *(word for folder in needed for word in ("-isystem", folder)),
    )


def _crc(path: Path) -> str:
    crc = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"

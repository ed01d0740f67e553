"""Finds the pages in a jar or zip, a folder, or one file. Archives are read in place."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc.page import Faults

MAX_PAGE_BYTES = 256 * 2**20

_ARCHIVE_SUFFIXES = {".jar", ".zip"}
_HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
_OTHER_FOLDERS = {"class-use", "doc-files", "index-files", "src-html", "META-INF", "__MACOSX"}
_OTHER_FILES = re.compile(
    r"\.|(allclasses|allpackages|index|module|overview|package)-|(README|LICENSE|NOTICE)\."
    r"|constant-values|deprecated-list|serialized-form"
)
_CLASS_NAME = re.compile(r"[A-Z]\w*(\.\w+)*")
# zipfile lets through whatever its decompressors and its own field decoding raise.
_ARCHIVE_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


@dataclass(frozen=True, slots=True)
class PageFile:
    name: str  # for messages; `archive.jar/folder/Page.html` inside an archive
    text: str
    is_html: bool
    must_be_page: bool  # as against an index or a note that lies among the pages


def find_files(path: Path, faults: Faults) -> Iterator[PageFile]:
    """Yields one file at a time, in the order of their names."""
    try:
        if path.is_dir():
            yield from _in_folder(path, faults)
        elif path.suffix.lower() in _ARCHIVE_SUFFIXES or zipfile.is_zipfile(path):
            yield from _in_archive(path, faults)
        else:
            yield _page_file(path, _read_file(path), must_be_page=True)
    except OSError as error:
        raise UserError(error.strerror or str(error), error.filename or path) from error


def _in_folder(folder: Path, faults: Faults) -> Iterator[PageFile]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if _may_be_page(name) and path.is_file():
            with faults.collected():
                yield _page_file(path, _read_file(path), _is_named_like_page(name))


def _in_archive(path: Path, faults: Faults) -> Iterator[PageFile]:
    place = path
    with path.open("rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                name = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
                if _may_be_page(name) and not member.is_dir():
                    place = path / name
                    with faults.collected(), archive.open(member) as page:
                        _check_size(member.file_size, place)
                        # A bounded read inflates no more than the member declares.
                        data = page.read(member.file_size + 1)
                        yield _page_file(place, data, _is_named_like_page(name))
        except _ARCHIVE_FAULTS as error:
            raise UserError(
                f"the archive is truncated or corrupt ({error}); download it again", place
            ) from error


def _read_file(path: Path) -> bytes:
    _check_size(path.stat().st_size, path)
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_PAGE_BYTES + 1)
    except OSError as error:
        raise UserError(error.strerror or str(error), path) from error
    _check_size(len(data), path)  # a pipe has no size until it is read
    return data


def _check_size(size: int, path: Path) -> None:
    if size > MAX_PAGE_BYTES:
        raise UserError(f"larger than {MAX_PAGE_BYTES >> 20} MiB, the limit for one page", path)


def _may_be_page(name: PurePath) -> bool:
    return (
        name.suffix.lower() in {*_HTML_SUFFIXES, ".txt"}
        and not _OTHER_FILES.match(name.name)
        and _OTHER_FOLDERS.isdisjoint(name.parts)
    )


def _is_named_like_page(name: PurePath) -> bool:
    saved_by_browser = name.parent.name.endswith("_files")
    return _CLASS_NAME.fullmatch(name.stem) is not None and not saved_by_browser


def _page_file(path: Path, data: bytes, must_be_page: bool) -> PageFile:
    # Signatures are ASCII, so bytes of another encoding spoil only prose, which is not read.
    text = data.decode("utf-8-sig", errors="replace")
    is_html = path.suffix.lower() in _HTML_SUFFIXES or re.match(r"\s*<", text) is not None
    return PageFile(str(path), text, is_html, must_be_page)

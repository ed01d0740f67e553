"""Reads C++ headers into specs, through libclang.

libtorch's headers are precompiled once (`parsing`). `catalog` lists what the namespaces declare,
and `closure` reads those classes and all that they name. What cursors do not show is asked of the
compiler in small generated sources (`instances`, `traits`, `defaults`). `assembly` makes the specs.
"""

from pathlib import Path

from torchbindgen.readers.headers.cache import CacheEntry
from torchbindgen.readers.headers.request import Declarations, HeaderRequest

__all__ = ["Declarations", "HeaderRequest", "read_headers"]


def read_headers(request: HeaderRequest, cache: Path) -> Declarations:
    """What the headers declare. Results are kept in the folder `cache` until an input changes."""
    entry = CacheEntry(request, cache)
    declarations = entry.load()
    if declarations is None:
        # Imported late, so that a hit does not load libclang.
        from torchbindgen.readers.headers.reader import read

        declarations = read(request, cache)
        entry.store(declarations)
    return declarations

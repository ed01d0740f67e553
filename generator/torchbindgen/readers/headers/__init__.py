"""Reads C++ headers into specs, through libclang.

`libclang` precompiles libtorch's headers once, and settles which of the user's headers can be read,
and in what order. `collect` reads the classes that the namespaces declare, and all that those name.
What cursors do not show is asked of the compiler in small generated sources, the `probes`. Function
bodies, in sources too, are the subject of `bodies`, whose findings are added last, so that an edit
to one costs a single scan.
"""

from pathlib import Path

from torchbindgen.model.fingerprints import digest
from torchbindgen.readers.headers.request import (
    Declarations,
    HeaderRequest,
    LeftOut,
    place_key,
)

__all__ = ["Declarations", "HeaderRequest", "LeftOut", "read_headers"]


def read_headers(request: HeaderRequest, cache: Path) -> Declarations:
    """What the headers declare. Results are kept in the folder `cache` until an input changes."""
    # Imported late, so that a run with nothing to do loads none of this.
    from torchbindgen.readers.headers.bodies.program.effects import with_effects
    from torchbindgen.readers.headers.bodies.scan import Mentions, scan_headers, scan_source
    from torchbindgen.readers.headers.cache import InputChecksums, cached
    from torchbindgen.readers.headers.libclang.precompiled import PrecompiledHeader

    headers = [path.resolve() for path in request.headers]
    precompiled = PrecompiledHeader(request.flags, request.frontend, cache)
    scans = [scan_source(request.flags_of(p), precompiled, p, cache) for p in request.sources]
    # The result depends on the sources only through these, so most edits leave it in the cache.
    mentions = Mentions.of(scans, headers)

    def read() -> tuple[Declarations, InputChecksums]:
        # Imported late, so that a hit does not load libclang.
        from torchbindgen.readers.headers import reader

        return reader.read(request, mentions, precompiled, cache)

    key = digest(request, headers, place_key(request.flags), mentions)
    declarations = cached(cache / f"{key}.declarations", precompiled.identity, read)
    if request.headers and declarations.includes:
        scans.append(scan_headers(request.flags, precompiled, declarations.includes, cache))
    return with_effects(declarations, [scan.code for scan in scans]) if scans else declarations

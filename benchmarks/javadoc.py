"""Times the Javadoc reader beside a bare lxml parse, and on ten times the classes."""

import json
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from pathlib import Path, PurePosixPath

from lxml import etree

from torchbindgen.readers.javadoc import read_pages

SCALE = 10
_WORD = re.compile(rb"\b[A-Z]\w*")
# Names that the reader knows by heart, and that every copy therefore shares.
_SHARED = {b"Object", b"Cloneable", b"ModuleHolder", b"Name", b"Namespace", b"Optional"}


def measure(zip_path: Path, repeats: int) -> dict[str, list[float]]:
    """Raw samples, each from a new process, so that no cache is warm. Imports are not counted.

    The keys are `ours`, `baseline`, `1x` and `10x`, each with `_seconds` and with `_peak_bytes`
    (the growth of the peak resident size) and `_items` (specs made, or pages parsed).
    """
    samples: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        runs = {
            "ours": ("ours", zip_path),
            "baseline": ("baseline", zip_path),
            "1x": ("ours", _multiplied(zip_path, 1, Path(scratch))),
            f"{SCALE}x": ("ours", _multiplied(zip_path, SCALE, Path(scratch))),
        }
        for _ in range(repeats):  # interleaved, so that a busy spell hits all alike
            for label, (reader, path) in runs.items():
                command = [sys.executable, __file__, reader, str(path)]
                for key, value in json.loads(subprocess.check_output(command)).items():
                    samples[f"{label}_{key}"].append(value)
    return dict(samples)


def _class_pages(archive: zipfile.ZipFile) -> list[PurePosixPath]:
    paths = map(PurePosixPath, archive.namelist())
    return [
        path
        for path in paths
        if path.suffix == ".html" and len(path.parts) > 1 and "-" not in str(path)
    ]


def _multiplied(source: Path, copies: int, folder: Path) -> Path:
    """An archive with each class page `copies` times, under new Java and C++ names."""
    target = folder / f"{copies}x.zip"
    with (
        zipfile.ZipFile(source) as archive,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as output,
    ):
        pages = _class_pages(archive)
        classes = {name.encode() for page in pages for name in page.stem.split(".")} - _SHARED

        def marked(word: re.Match[bytes]) -> bytes:
            # C++ templates have no page of their own name.
            renamed = word[0] in classes or word[0].endswith((b"Options", b"Impl"))
            return b"\0" + word[0] if renamed else word[0]

        for page in pages:
            template = _WORD.sub(marked, archive.read(str(page)))
            for copy in range(copies):
                output.writestr(f"copy{copy}/{page}", template.replace(b"\0", b"C%d" % copy))
    return target


def _ours(path: Path) -> int:
    return len(read_pages([path], lambda cpp: cpp.namespace == "torch::nn").specs)


def _baseline(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        pages = _class_pages(archive)
        for page in pages:
            etree.fromstring(archive.read(str(page)), etree.HTMLParser())
    return len(pages)


def _peak_bytes() -> int:
    # Not getrusage, whose figure starts at the parent's.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def _sample(reader: str, path: Path) -> dict[str, float]:
    peak, start = _peak_bytes(), time.perf_counter()
    items = _ours(path) if reader == "ours" else _baseline(path)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "peak_bytes": _peak_bytes() - peak, "items": items}


if __name__ == "__main__":
    print(json.dumps(_sample(sys.argv[1], Path(sys.argv[2]))))

"""Finds what a run would change or has lost, and writes nothing."""

import difflib
import itertools
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from torchbindgen.build.toolchain import extension_name
from torchbindgen.model.owned_folder import folder_changes
from torchbindgen.model.store import load_manifest, load_specs
from torchbindgen.pipeline import ledger, project_files
from torchbindgen.pipeline.context import Context
from torchbindgen.pipeline.generating import generate, package_specs
from torchbindgen.pipeline.running import package_files
from torchbindgen.pipeline.settings import Settings

_LINES_OF_A_DIFF = 60


def findings(settings: Settings) -> list[str]:
    settings = _with_recorded_inputs(settings)
    with _scratch_cache(settings.cache_folder) as cache:
        context = Context(settings, cache)
        parsed = package_specs(context, settings.has_inputs)
        generated = generate(context, parsed, ledger.load(settings.source_folder).undefined)
    stale = folder_changes(settings.source_folder, generated.files)
    if not stale:  # the package has copies of the same files, which would show the same again
        stale = folder_changes(settings.package_folder, package_files(generated.files))
        stale.pop(settings.package_folder / extension_name(), None)
    if len(stale) > 1:
        stale.pop(settings.source_folder / ledger.FILE, None)  # report.md says it more readably
    return [
        *(f"idle override: {line}" for line in generated.unmatched),
        *(
            f"was bound, and is now skipped: {lost.member}: {lost.detail}"
            for lost in generated.lost
        ),
        *_differences(parsed.changes),
        *_differences(stale),
    ]


def _with_recorded_inputs(settings: Settings) -> Settings:
    """Specs that came from headers alone can be checked against them with no flags."""
    folder = settings.spec_folder
    manifest = None if settings.has_inputs else load_manifest(folder)
    if manifest is None or any(spec.page for spec in load_specs(folder)):
        return settings
    files = project_files.from_manifest(manifest, folder)
    names = ("headers", "sources", "include_dirs", "defines", "link")
    paths = {name: tuple(map(str, getattr(files, name))) for name in names}
    return replace(settings, **paths)  # type: ignore[arg-type]


@contextmanager
def _scratch_cache(cache: Path) -> Iterator[Path]:
    """Has the entries of the real one, and takes the new ones in its place."""
    with tempfile.TemporaryDirectory() as scratch:
        for entry in cache.glob("*"):
            Path(scratch, entry.name).symlink_to(entry.resolve())
        yield Path(scratch)


def _differences(changes: Mapping[Path, str | bytes | None]) -> Iterator[str]:
    for path, new in changes.items():
        if new is None:
            yield f"stale: {path} would be removed"
        elif not path.exists():
            yield f"stale: {path} is missing"
        else:
            old = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            wanted = (new if isinstance(new, str) else new.decode()).splitlines()
            lines = difflib.unified_diff(old, wanted, "on disk", "expected", lineterm="", n=2)
            yield "\n".join([f"stale: {path}", *itertools.islice(lines, _LINES_OF_A_DIFF)])

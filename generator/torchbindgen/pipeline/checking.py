"""Finds what a run would change or has lost, and writes nothing in the project."""

import difflib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

from torchbindgen.build.toolchain import extension_name, find_torch
from torchbindgen.model.owned_folder import folder_changes
from torchbindgen.model.store import load_manifest, load_specs
from torchbindgen.pipeline import ledger
from torchbindgen.pipeline.cache import cache_folder
from torchbindgen.pipeline.draft import Draft
from torchbindgen.pipeline.publishing import package_files
from torchbindgen.pipeline.settings import Settings

_LINES_OF_A_DIFF = 60


def findings(settings: Settings) -> list[str]:
    cache = cache_folder(Path(settings.build_dir))
    draft = Draft(settings, find_torch(), cache, parses=_can_parse(settings))
    generated = draft.generate(ledger.load(settings.source_folder).exclusions)
    stale = folder_changes(settings.source_folder, generated.files)
    if not stale:  # the package has copies of the same files, which would show the same again
        stale = folder_changes(settings.package_folder, package_files(generated.files))
        stale.pop(settings.package_folder / extension_name(), None)
    if len(stale) > 1:
        stale.pop(settings.source_folder / ledger.FILE, None)  # report.md says it more readably
    return [
        *(f"idle override: {line}" for line in draft.unused_overrides(generated)),
        *(
            f"was bound, and is now skipped: {lost.member}: {lost.detail}"
            for lost in generated.lost
        ),
        *_differences(draft.package_specs.changes),
        *_differences(stale),
    ]


def _can_parse(settings: Settings) -> bool:
    """Specs that came from headers alone can be checked against them with no flags."""
    folder = settings.spec_folder
    if settings.has_inputs or load_manifest(folder) is None:
        return settings.has_inputs
    return not any(spec.page for spec in load_specs(folder))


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

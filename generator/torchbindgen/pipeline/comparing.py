"""Loads the two sides of an API diff, and limits them to what both could know of."""

from collections.abc import Sequence
from pathlib import Path

from torchbindgen.build.toolchain import find_torch
from torchbindgen.diff import Change, compare
from torchbindgen.errors import UserError
from torchbindgen.model.project import MANIFEST, ProjectFiles
from torchbindgen.model.spec import Class, Function, Spec
from torchbindgen.model.store import load_specs
from torchbindgen.pipeline.parsing import is_public, scope_of
from torchbindgen.pipeline.reading import FRONTEND, HeaderReader, is_within
from torchbindgen.pipeline.settings import SHIPPED_SPECS
from torchbindgen.readers.javadoc import read_pages

INSTALLED = "installed"
SHIPPED = "shipped"


def changes_between(
    old: str, new: str, namespaces: Sequence[str], package: str, cache: Path
) -> tuple[list[Change], list[UserError]]:
    """The changes, and the faults of the pages that were left out of the comparison.

    `package` picks the specs where a side holds those of several.
    """
    faults: list[UserError] = []
    sides = [_read(name, namespaces, package, faults) for name in (old, new)]
    given = [side for side in sides if side is not None]
    if all(_holds_specs(name) for name in (old, new)) and not namespaces:
        return compare(*given), faults
    scope = namespaces or [
        namespace
        for namespace in FRONTEND
        if all(any(is_within(spec.cpp.namespace, [namespace]) for spec in side) for side in given)
    ]
    # Javadoc without the preset's global page has no functions, though its release had them.
    functions = all(any(isinstance(spec, Function) for spec in side) for side in given)
    # What a faulty page fails to show has not been removed.
    faulty = {Path(fault.file or "").stem for fault in faults}
    unknown = {spec.cpp for side in given for spec in side if spec.page in faulty}

    def is_compared(spec: Spec) -> bool:
        if spec.cpp in unknown:
            return False
        is_base = isinstance(spec, Class) and spec.base_only
        offered = is_within(spec.cpp.namespace, scope) and is_public(spec)
        return is_base or (offered and (functions or not isinstance(spec, Function)))

    before, after = (
        [spec for spec in side or _installed(given, cache) if is_compared(spec)] for side in sides
    )
    return compare(before, after), faults


def _holds_specs(name: str) -> bool:
    return name == SHIPPED or (name != INSTALLED and any(Path(name).rglob("*.[yY][aA][mM][lL]")))


def _read(
    name: str, namespaces: Sequence[str], package: str, faults: list[UserError]
) -> list[Spec] | None:
    if name == INSTALLED:
        return None
    if not _holds_specs(name):
        documentation = read_pages([Path(name)], scope_of(namespaces, has_headers=False))
        faults += documentation.left_out
        return list(documentation.specs)
    folder = SHIPPED_SPECS if name == SHIPPED else Path(name)
    packages = [manifest.parent for manifest in folder.glob(f"*/{MANIFEST}")]
    if (folder / package).is_dir():
        folder /= package
    elif packages[1:]:
        raise UserError("holds the specs of several packages; name the folder of one", folder)
    elif packages:
        folder = packages[0]
    specs = [spec for spec in load_specs(folder) if not spec.vanished]
    if not specs:
        raise UserError("holds no specs", folder)
    return specs


def _installed(others: list[list[Spec]], cache: Path) -> tuple[Spec, ...]:
    documented = [spec for side in others for spec in side]
    return HeaderReader(find_torch(), cache).read(ProjectFiles(), documented).specs

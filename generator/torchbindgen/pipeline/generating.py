"""The generate stage: specs, fitted to the installed headers, to the text of every file."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.spec import Spec
from torchbindgen.model.spelling import respell
from torchbindgen.model.store import load_manifest, load_specs
from torchbindgen.pipeline import ledger, project_files
from torchbindgen.pipeline.context import Context
from torchbindgen.pipeline.parsing import Parsed, parse
from torchbindgen.pipeline.project_files import relative
from torchbindgen.pipeline.settings import SHIPPED_SPECS
from torchbindgen.plan import PlanRequest, plan_package
from torchbindgen.plan.catalog import Catalog
from torchbindgen.plan.output import Outcome, Plan
from torchbindgen.readers.headers import Declarations
from torchbindgen.reconcile import fit, reconcile
from torchbindgen.render import Project, render


@dataclass(frozen=True)
class Generated:
    plan: Plan
    files: dict[str, bytes]
    lost: tuple[Outcome, ...]  # bound by an earlier run, and now skipped
    gained: tuple[str, ...]
    read: tuple[Path, ...]  # the user's files that it depends on
    unmatched: tuple[str, ...]


def package_specs(context: Context, parses: bool) -> Parsed:
    """From the inputs; else from the package's folder; else the shipped ones."""
    context.twins  # noqa: B018 - starts that beside the reading of the headers
    if parses:
        return parse(context)
    folder = context.settings.spec_folder
    specs = load_specs(folder)
    if not specs and context.settings.specs and not (folder / "overrides").is_dir():
        raise UserError("holds no specs" if folder.is_dir() else "no such folder", folder)
    manifest = load_manifest(folder)
    files = project_files.from_manifest(manifest, folder) if manifest else ProjectFiles()
    return Parsed(specs or load_specs(SHIPPED_SPECS), files, changes={}, is_shipped=not specs)


def generate(
    context: Context, parsed: Parsed, undefined: dict[str, str], unlinked: Collection[str] = ()
) -> Generated:
    """`undefined` has the symbols that a link lacked, and `unlinked` the members it never saw."""
    specs, files = parsed.specs, parsed.files
    settings, torch = context.settings, context.torch
    overrides = context.overrides
    declared = context.declarations(files, specs)
    instantiated = {respell(cpp) for cpp in overrides.instantiate.values()}
    fitted = fit(specs, declared.specs, torch.version)
    request = PlanRequest(
        package=settings.package,
        specs=_with(fitted, declared, instantiated, context),
        overrides=overrides,
        twins=context.twins.result(),
        only=settings.only,
        undefined=frozenset({*undefined, *undefined.values()}),
    )
    plan = plan_package(_with_needs(request, context))
    project = _project(files, declared, settings.source_folder)
    texts = render(plan, project, torch.version)
    earlier = ledger.load(settings.source_folder)
    lost = earlier.lost_in(plan, unlinked)
    texts[ledger.FILE] = ledger.text(plan, lost, overrides, undefined)
    return Generated(
        plan=plan,
        files={name: text.encode() for name, text in texts.items()},
        lost=lost,
        gained=earlier.gained_in(plan),
        read=(*declared.files, *files.library_files),
        unmatched=tuple(
            f"{place}: {cause}"
            for place, cause in plan.unmatched
            if context.is_shipped or not place.startswith(str(SHIPPED_SPECS))
        ),
    )


def _with(
    specs: Sequence[Spec], declared: Declarations, wanted: set[CppType], context: Context
) -> tuple[Spec, ...]:
    known = {spec.cpp for spec in specs if not spec.vanished}
    missing = wanted - known
    found = reconcile([], declared.specs, context.torch.version, lambda spec: spec.cpp in missing)
    added = {spec.cpp: spec for spec in found if spec.cpp not in known}
    return (*(spec for spec in specs if spec.cpp not in added), *added.values())


def _with_needs(request: PlanRequest, context: Context) -> PlanRequest:
    """Adds the classes of libtorch that overrides name as the children of others."""
    while True:
        needed = {cpp for entry in Catalog(request).entries for cpp in entry.decisions.whole.needs}
        if needed <= {spec.cpp for spec in request.specs}:
            return request
        specs = _with(request.specs, context.declarations(ProjectFiles()), needed, context)
        if len(specs) == len(request.specs):
            return request
        request = replace(request, specs=specs)


def _project(files: ProjectFiles, declared: Declarations, folder: Path) -> Project:
    def seen_from(base: Path, paths: Iterable[Path]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(relative(path, base) for path in paths))

    return Project(
        includes=seen_from(folder / "cpp", declared.includes),
        sources=seen_from(folder, files.sources),
        include_dirs=seen_from(folder, files.include_dirs),
        header_dirs=seen_from(folder, (header.parent for header in files.headers)),
        defines=files.defines,
        library_files=seen_from(folder, files.library_files),
        library_names=tuple(library for library in files.link if isinstance(library, str)),
    )

"""The generate stage: specs, fitted to the installed headers, to the text of every file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.owned_folder import owned_files
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.spec import Spec
from torchbindgen.model.spelling import respell
from torchbindgen.pipeline import ledger
from torchbindgen.pipeline.linking import Exclusions
from torchbindgen.pipeline.project_files import BUILD_RECORD, PLAIN_MARK, build_record, relative
from torchbindgen.pipeline.reading import HeaderReader, unreadable_types
from torchbindgen.pipeline.settings import SHIPPED_SPECS
from torchbindgen.plan.entities.inventory import Inventory
from torchbindgen.plan.ir.output import BindingOutcome, Plan
from torchbindgen.plan.ir.request import PlanRequest
from torchbindgen.plan.package import plan_package
from torchbindgen.plan.plain import plan_advice, plan_plain, without_imitation
from torchbindgen.plan.plain.advice import Advice
from torchbindgen.readers.headers import Declarations
from torchbindgen.reconcile import fit, reconcile
from torchbindgen.render import render, render_plain


@dataclass(frozen=True)
class Generated:
    plan: Plan
    files: dict[str, bytes]
    lost: tuple[BindingOutcome, ...]  # bound by an earlier run, and now skipped
    gained: tuple[str, ...]
    advice: Advice


def fitted_request(
    request: PlanRequest, declared: Declarations, reader: HeaderReader
) -> PlanRequest:
    """Fits the specs to the headers, and adds the classes that overrides ask for."""
    torch = reader.torch.version
    instantiated = {respell(cpp) for cpp in request.overrides.instantiate.values()}
    specs = fit(request.specs, declared.specs, torch, unreadable_types(declared))
    request = replace(request, specs=_with_specs_of(instantiated, specs, declared, torch))
    # An override may name a class of libtorch as a child, whose own overrides may name more.
    while True:
        needed = {
            cpp for entry in Inventory(request).entries for cpp in entry.decisions.whole.needs
        }
        if needed <= {spec.cpp for spec in request.specs}:
            return request
        extended = _with_specs_of(needed, request.specs, reader.read(ProjectFiles()), torch)
        if len(extended) == len(request.specs):
            return request
        request = replace(request, specs=extended)


def generate(
    request: PlanRequest,
    files: ProjectFiles,
    torch: str,
    folder: Path,
    exclusions: Exclusions,
    unlinked: Collection[str],
) -> Generated:
    """`unlinked` has the members that were bound earlier, but which no build has confirmed."""
    undefined = frozenset({*exclusions.undefined, *exclusions.undefined.values()})
    request = replace(request, undefined=undefined, uncompilable=exclusions.uncompilable)
    is_plain = request.emit == "pybind11"
    if is_plain:
        overrides = without_imitation(request.overrides, str(SHIPPED_SPECS))
        request = replace(request, overrides=overrides)
        plain = plan_plain(request, plan_package(request))
        plan = plain.plan
        advice = plan_advice(request, plan, files.found_in_folders)
        texts = render_plain(plain, advice, files, folder)
    else:
        plan = plan_package(request)
        advice = plan_advice(request, plan, files.found_in_folders)
        includes = dict.fromkeys(relative(header, folder / "cpp") for header in files.includes)
        defining = () if files.headers else files.sources
        sources = {str(source): relative(source, folder / "cpp") for source in defining}
        texts = render(plan, advice, torch, list(includes), sources, has_extra=bool(files.extra))
    # What only the other form binds is no loss.
    was_plain = PLAIN_MARK in owned_files(folder)
    earlier = ledger.load(folder) if was_plain == is_plain else ledger.Ledger()
    lost = earlier.lost_in(plan, unlinked)
    texts[ledger.FILE] = ledger.text(plan, lost, request.overrides, exclusions)
    texts[BUILD_RECORD] = build_record(files, folder)
    encoded = {name: text.encode() for name, text in texts.items()}
    return Generated(plan, encoded, lost, earlier.gained_in(plan), advice)


def _with_specs_of(
    wanted: set[CppType], specs: Sequence[Spec], declared: Declarations, torch: str
) -> tuple[Spec, ...]:
    known = {spec.cpp for spec in specs if not spec.vanished}
    missing = wanted - known
    found = reconcile([], declared.specs, torch, lambda spec: spec.cpp in missing)
    added = {spec.cpp: spec for spec in found if spec.cpp not in known}
    return (*(spec for spec in specs if spec.cpp not in added), *added.values())

"""The parse stage: inputs to reconciled specs, and what that changes in the folder of specs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.spec import Class, Function, Spec
from torchbindgen.model.store import load_manifest, load_specs, spec_changes
from torchbindgen.pipeline import project_files
from torchbindgen.pipeline.context import Context, is_within
from torchbindgen.pipeline.settings import Settings
from torchbindgen.plan.names import is_libtorch
from torchbindgen.readers.javadoc import read_javadoc
from torchbindgen.reconcile import reconcile

_DEFAULT_SCOPE = ("torch::nn",)
_LIBRARIES = ("torch", "at", "c10", "caffe2", "std")


@dataclass(frozen=True)
class Parsed:
    specs: list[Spec]  # all that the folder holds after the changes
    files: ProjectFiles
    changes: dict[Path, str | None]
    is_shipped: bool = False


def scope_of(settings: Settings) -> Callable[[CppType], bool]:
    if settings.headers and not settings.namespaces:  # the pages are of the user's own preset
        return lambda cpp: not is_within(cpp.namespace, _LIBRARIES)
    return lambda cpp: is_within(cpp.namespace, settings.namespaces or _DEFAULT_SCOPE)


def is_public(spec: Spec) -> bool:
    """Whether libtorch offers it to its users, as against using it itself."""
    hidden = "detail" in spec.cpp.namespace.split("::") or spec.name.startswith("_")
    is_template = isinstance(spec, Function) and all(each.unsupported for each in spec.overloads)
    return not (hidden or is_template or (isinstance(spec, Class) and spec.base_only))


def parse(context: Context) -> Parsed:
    settings, folder = context.settings, context.settings.spec_folder
    in_scope = scope_of(settings)
    files = project_files.from_settings(settings)
    stored = {spec.cpp: spec for spec in load_specs(folder)}
    documented = read_javadoc([Path(path) for path in settings.javadoc], in_scope)
    declared = context.declarations(files, documented)

    def is_input(spec: Spec) -> bool:
        if is_libtorch(spec.cpp):
            return settings.all_declared and in_scope(spec.cpp) and is_public(spec)
        return settings.all_declared or not documented

    specs = reconcile(documented, declared.specs, context.torch.version, is_input)
    if all(spec.vanished for spec in specs):
        raise _nothing_declared(settings)

    def is_rewritten(spec: Spec) -> bool:
        """What the inputs merely need keeps the spec that it has from inputs of its own."""
        is_own = is_input(spec) and not is_libtorch(spec.cpp)
        if spec.page or is_own or spec.cpp not in stored:
            return True
        return not stored[spec.cpp].page and bool(files.headers or is_input(spec))

    specs = list(filter(is_rewritten, specs))
    is_obsolete = _obsolete(folder, list(stored.values()), files, declared.files)
    manifest = project_files.to_manifest(files, folder) if files.headers else None
    changes = spec_changes(folder, specs, manifest, is_obsolete)
    kept = {cpp: spec for cpp, spec in stored.items() if not is_obsolete(spec)}
    if not files.headers and (older := load_manifest(folder)):
        files = project_files.from_manifest(older, folder)
    return Parsed(list((kept | {spec.cpp: spec for spec in specs}).values()), files, changes)


def _obsolete(
    folder: Path, stored: list[Spec], files: ProjectFiles, read: tuple[Path, ...]
) -> Callable[[Spec], bool]:
    """Tells which stored specs go if this run, which has read these headers, lacks them."""
    manifest = load_manifest(folder)
    if manifest is None or not read:
        return lambda spec: False
    headers = [*files.headers, *(folder / header for header in manifest.headers)]
    roots = {*files.include_dirs, *(header.parent for header in headers)}

    def is_outside(spec: Spec) -> bool:
        """Whether its header is still there, and was no input of this run."""
        found = [(root / (spec.header or "")).resolve() for root in roots]
        return any(path.is_file() for path in found) and not set(found) & set(read)

    keeps_libtorch = any(
        spec.page if is_libtorch(spec.cpp) else is_outside(spec) for spec in stored
    )
    return lambda spec: not (keeps_libtorch if is_libtorch(spec.cpp) else is_outside(spec))


def _nothing_declared(settings: Settings) -> UserError:
    if not settings.javadoc:
        return UserError("declares no class, enum or function", ", ".join(settings.headers))
    cause = "no header declares what these pages document; add the preset's own with --header"
    return UserError(cause, ", ".join(settings.javadoc))

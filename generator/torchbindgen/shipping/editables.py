"""An editable install. `import_hook` is the part of it that runs at each import."""

import json
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name

from torchbindgen.errors import UserError
from torchbindgen.model.staging import write_changes
from torchbindgen.pipeline import pyproject
from torchbindgen.pipeline.running import Reporter, exclusive_run
from torchbindgen.pipeline.settings import Settings
from torchbindgen.shipping import import_hook
from torchbindgen.shipping.inputs import below, cpp_inputs, other_inputs
from torchbindgen.shipping.project import Project
from torchbindgen.shipping.right_torch import isolated_environment, users_package

_RECORD = "editable.json"
_TICK_NS = 10_000_000  # of the clock that stamps files


def build_editable(
    project: Project, given: Mapping[str, object], folder: Path, reporter: Reporter
) -> Path:
    """`given` are the settings from the installer's command line, which rebuilds are to keep."""
    settings = project.settings
    folders = [settings.package_folder]
    if project.place and "." in settings.package:
        _link(project.place, settings.package_folder)
    elif project.place:
        folders.append(project.place)
    release = refresh(settings, reporter)
    arguments = (
        settings.package,
        str(Path.cwd()),
        [str(each.absolute()) for each in folders],
        str((settings.build_folder / _RECORD).absolute()),
        json.dumps(given),
    )
    hook = f"_torchbindgen_editable_{project.name.replace('-', '_')}"
    # The first line shows the package to type checkers, which run no hooks.
    lines = f"{Path(settings.output).absolute()}\nimport {hook}; {hook}.install{arguments!a}\n"
    with TemporaryDirectory() as scratch:
        Path(scratch, "hook.pth").write_text(lines, encoding="utf-8")
        files = {Path(import_hook.__file__): f"{hook}.py", Path(scratch, "hook.pth"): f"{hook}.pth"}
        return project.pack_wheel(folder, files, _requirements(project, release), editable=True)


def refresh(settings: Settings, reporter: Reporter) -> str:
    """Builds the package and leaves the hook's record. Returns the release of torch."""
    with exclusive_run(settings, reporter) as run:
        for made in (settings.package_folder, settings.spec_folder):
            made.parent.mkdir(parents=True, exist_ok=True)  # or they would be news in `--header .`
        # Taken first, so that a change during the build shows at the next import.
        started, summary = time.time_ns(), run.stamp.summary
        cpp = [path for root in cpp_inputs(settings) for path in below(root)]
        others = [path for root in other_inputs(settings) for path in below(root)]
        known = [pyproject.FILE, *others, *filter(Path.is_dir, cpp)]
        signatures = {str(path.absolute()): import_hook.signature(str(path)) for path in known}
        run.everything()
        if run.stamp.summary != summary:
            reporter.summarise(run.stamp.summary, settings.source_folder / "report.md")
        # torch's release stands for its thousands of headers. The rest is made by builds.
        unwatched = [run.torch.include_dir, isolated_environment(), run.cache]
        unwatched += [settings.source_folder, settings.build_folder]
        folders = [each for folder in unwatched if folder for each in (folder, folder.resolve())]
        prefixes = tuple(f"{folder}{os.sep}" for folder in folders)
        for file in (path for path in run.files_read if not path.startswith(prefixes)):
            signatures.setdefault(file, _signature_if_older(file, started))
        start = str((settings.package_folder / "__init__.py").absolute())
        signatures[start] = import_hook.signature(start)
        record = {
            "format": import_hook.FORMAT,
            "runs_on": [sys.implementation.cache_tag, import_hook.torch_release()],
            "signatures": signatures,
        }
        write_changes({settings.build_folder / _RECORD: json.dumps(record)})
        return run.torch.version


def _signature_if_older(file: str, started: int) -> list[int] | list[str] | None:
    """The compiler may have read a newer file before its edit, so it gets one that never fits."""
    path = Path(file)
    is_newer = path.exists() and path.stat().st_ctime_ns > started - _TICK_NS
    return [-1] if is_newer else import_hook.signature(file)


def _link(place: Path, package: Path) -> None:
    """Editors look for `mylib._C` only inside the folder `mylib`, so that gets a link to it."""
    if place.resolve() == package.resolve():
        return
    if place.is_symlink():
        place.unlink()
    elif place.exists():
        raise UserError("the generated package belongs here; move or delete this", place)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(os.path.relpath(package.resolve(), place.parent.resolve()))


def _requirements(project: Project, release: str) -> list[str]:
    """The install's requirements. With torchbindgen at hand, it follows an upgrade of torch."""
    if not isolated_environment():
        return ["torch"]
    requirements = [f"torch=={release}"]
    if not users_package("torchbindgen"):
        for each in project.build_requirements:
            if canonicalize_name(each.name) == "torchbindgen":
                requirements.append(str(each))
    return requirements

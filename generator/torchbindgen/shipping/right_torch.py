"""Stops an install that would build for one torch and land beside another.

A package runs only under the torch release that built it, and its wheel says so. An isolated build
has a torch of its own, by default the newest. pip would then replace the user's torch to suit the
wheel. uv takes the dependencies from `[project]`, so it would leave a package that cannot be
imported. Neither tells a backend where the wheel goes, so this module works out what it can:

- Without isolation, the build runs in the environment that it is for.
- pip isolates a build by hiding that environment's packages, so we can look at its torch.
- uv builds in a new environment. Its settings or the project's pin must show that the two agree.
- `python -m build` and `uv build` install nothing, so any torch will do.
"""

import os
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
from packaging.utils import canonicalize_name

from torchbindgen.build.toolchain import Torch
from torchbindgen.errors import UserError
from torchbindgen.pipeline import pyproject
from torchbindgen.shipping.inputs import below, cpp_inputs
from torchbindgen.shipping.project import Project, torch_requirements

STATED = "TORCHBINDGEN_FOR_TORCH"  # the version of torch where the wheel goes
_ISOLATED = re.compile(r".*/(pip-build-env-[^/]+|builds-v\d+/[^/]+)(?=/|$)")
_UV_INSTALLS = {"add", "install", "run", "sync"}
_PRINT_ORIGIN = (
    "import importlib.util as u, sys; print(getattr(u.find_spec(sys.argv[1]), 'origin', ''))"
)


def isolated_environment() -> Path | None:
    """The folder that the installer has made for this build, and will delete."""
    found = filter(None, map(_ISOLATED.match, (sys.prefix, *sys.path)))
    return next((Path(match[0]) for match in found), None)


def users_package(name: str) -> Path | None:
    """The package's folder in the environment that an isolated build is for, if it can be seen."""
    # pip runs the user's own Python, and hides its packages with these two variables.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE")
    environment = {key: value for key, value in os.environ.items() if key not in hiding}
    command = [sys.executable, "-P", "-c", _PRINT_ORIGIN, name]
    printed = subprocess.check_output(command, env=environment, text=True)
    origin = Path(printed.splitlines()[-1])  # a .pth file may have printed before it
    is_temporary = _ISOLATED.match(str(origin))
    return origin.parent if origin.name == "__init__.py" and not is_temporary else None


def refuse_excluded_torch(project: Project, torch: Torch) -> None:
    """No installer could meet both the project's requirement and the wheel's."""
    built = _version_in(torch.version_file)
    for wanted in torch_requirements(project.dependencies):
        if not wanted.specifier.contains(built, prereleases=True):
            if isolated_environment():
                remedy = f'add "{wanted}" to `requires` under [build-system]'
            else:
                remedy = "install such a torch first, or change `dependencies`"
            cause = f"the project depends on {wanted}, and this build has torch {built}; {remedy}"
            raise UserError(cause, pyproject.FILE)


def refuse_wrong_torch(project: Project, torch: Torch) -> None:
    refuse_excluded_torch(project, torch)
    isolated, built = isolated_environment(), _version_in(torch.version_file)
    if stated := os.environ.get(STATED):
        _refuse_unless_alike(project, built, stated)
    elif not isolated or _pins_torch(project):  # a pin asks for that torch, in place of any other
        return
    elif not Path(sys.prefix).is_relative_to(isolated):
        if installed := users_package("torch"):
            _refuse_unless_alike(project, built, _version_in(installed / "version.py"))
    elif not _uv_is_safe(project):
        raise UserError(
            f"this isolated build has torch {built}, and cannot tell which torch {project.name} "
            "will run with. It works under no other. Do one of these:\n"
            "- Install torchbindgen beside your torch, and pass --no-build-isolation.\n"
            "- For uv, list torch in `dependencies`, and add this to pyproject.toml:\n"
            "    [tool.uv.extra-build-dependencies]\n"
            f'    {project.name} = [{{ requirement = "torch", match-runtime = true }}]\n'
            f"- If torch {torch.version} is right, set {STATED}={torch.version}."
        )


def _refuse_unless_alike(project: Project, built: str, installed: str) -> None:
    """Builds of one release share their C++ interface, but CUDA code needs the same CUDA."""
    (release, _, variant), (built_release, _, built_variant) = (
        version.partition("+") for version in (installed, built)
    )
    if release == built_release and (variant in ("", built_variant) or not _has_cuda(project)):
        return
    raise UserError(
        f"this build has torch {built}, but {project.name} is to run with torch {installed}. "
        "Nothing was installed. Do one of these:\n"
        "- Install torchbindgen beside your torch, and pass --no-build-isolation.\n"
        f'- Put "torch=={installed if release == built_release else release}" in `requires` '
        "under [build-system] in pyproject.toml."
    )


def _has_cuda(project: Project) -> bool:
    files = (file for named in cpp_inputs(project.settings) for file in below(named))
    return not project.settings.without_cuda and any(file.suffix == ".cu" for file in files)


def _pins_torch(project: Project) -> bool:
    clauses = (
        each for wanted in torch_requirements(project.dependencies) for each in wanted.specifier
    )
    return any(each.operator in ("==", "===") and "*" not in each.version for each in clauses)


def _version_in(file: Path) -> str:
    """Torch's version with its local part, such as 2.13.0+cpu, which wheel metadata may lack."""
    match = re.search(r"__version__ = ['\"]([^'\"]+)", file.read_text(encoding="utf-8"))
    if not match:
        raise UserError("it does not give torch's version", file)
    return match[1]


def _uv_is_safe(project: Project) -> bool:
    """Whether uv has started this build, and installs nothing or has matched the user's torch."""
    with suppress(psutil.Error):
        uv = next((each for each in psutil.Process().parents() if each.name() == "uv"), None)
        if uv:
            words = set(uv.cmdline())
            only_builds = "build" in words and words.isdisjoint(_UV_INSTALLS)
            # uv takes its settings from where it runs, which need not be this project.
            is_configured = "--no-config" not in words and _matches_runtime(Path(uv.cwd()), project)
            return only_builds or is_configured
    return False


def _matches_runtime(start: Path, project: Project) -> bool:
    settings = _uv_settings(start)
    extra = settings.get("extra-build-dependencies")
    return isinstance(extra, dict) and any(
        isinstance(each, dict) and each.get("requirement") == "torch" and each.get("match-runtime")
        for name, requirements in extra.items()
        if canonicalize_name(name) == project.name
        for each in requirements
    )


def _uv_settings(start: Path) -> dict[str, object]:
    """The nearest ones, unless a workspace above has its own. uv has checked their form."""
    nearest: dict[str, object] = {}
    for folder in (start, *start.parents):
        in_project = _table(folder / "pyproject.toml", "tool", "uv")
        settings = _table(folder / "uv.toml") or in_project
        if "workspace" in in_project:
            return settings
        nearest = nearest or settings
    return nearest


def _table(file: Path, *keys: str) -> dict[str, object]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}
    for key in keys:
        table = table.get(key, {})
    return table

"""The project in the current folder, as hatchling is to see it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from torchbindgen.errors import UserError
from torchbindgen.model.owned_folder import LISTING
from torchbindgen.pipeline import pyproject
from torchbindgen.pipeline.settings import Settings

FIRST_VERSION = "0.1.0"
_LAYOUTS = (Path(), Path("src"))
_SELECTIONS = ("include", "only-include", "packages", "bypass-selection")  # hatchling's keys


class _Wheels(WheelBuilder):
    additions: Mapping[str, object] = {}

    def get_default_build_data(self) -> dict[str, Any]:
        return {**super().get_default_build_data(), **self.additions}


class Project:
    """Finds faults in the metadata when it is made, which is before anything is compiled."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._document = _with_metadata(pyproject.read(), settings)
        with _blaming_the_file():
            self._wheels = _Wheels(str(Path.cwd()), config=self._document)
            self._wheels.metadata.validate_fields()
            self._refuse_lost_metadata()
            self.name: str = self._wheels.metadata.core.name
            self.dependencies = [*map(Requirement, self._wheels.metadata.core.dependencies)]
            self.place = self._place()
            self.own_python = self._select_own_python()

    @property
    def build_requirements(self) -> list[Requirement]:
        with _blaming_the_file():
            return [*map(Requirement, self._wheels.metadata.build.requires)]

    def plugin_requirements(self, target: Literal["wheel", "sdist"]) -> list[str]:
        kind = WheelBuilder if target == "wheel" else SdistBuilder
        with _blaming_the_file():
            return list(kind(str(Path.cwd()), config=self._document).config.dependencies)

    def pack_wheel(
        self, folder: Path, files: Mapping[Path, str], requires: Sequence[str], *, editable: bool
    ) -> Path:
        """Packs the project's own Python, and `files`, which map to their paths in the wheel."""
        self._wheels.additions = {
            "force_include": {str(path): name for path, name in files.items()},
            "dependencies": list(requires),
            "infer_tag": True,
            "pure_python": editable,
        }
        with _blaming_the_file():
            self._exclude_products(self._wheels)
            kinds = ["editable" if editable else "standard"]
            (wheel,) = self._wheels.build(directory=str(folder), versions=kinds)
        return Path(wheel)

    def pack_sdist(self, folder: Path, needed: Iterable[Path]) -> Path:
        """Packs what hatchling selects, and the `needed` files even if git ignores them."""
        with _blaming_the_file():
            builder = SdistBuilder(str(Path.cwd()), config=self._document)
            self._exclude_products(builder)
            forced = {str(path): str(path) for path in needed}
            builder.target_config["force-include"] = forced | _option(builder, "force-include", {})
            (sdist,) = builder.build(directory=str(folder), versions=["standard"])
        return Path(sdist)

    def _refuse_lost_metadata(self) -> None:
        """hatchling leaves out a dynamic field that only setuptools could have filled."""
        configured = self._document.get("tool", {}).get("setuptools", {}).get("dynamic")
        if configured or Path("setup.py").exists() or Path("setup.cfg").exists():
            for field in self._wheels.metadata.dynamic:
                if field != "version":
                    cause = f"{field!r} is dynamic, and setuptools does not run here"
                    raise UserError(f"{cause}; give it under [project]", pyproject.FILE)

    def _place(self) -> Path | None:
        """Where the generated package belongs among the project's Python, if it is part of that."""
        parts = self.settings.package.split(".")
        chosen = [Path(each).parent for each in _option(self._wheels, "packages", [])]
        for layout in (*chosen, *_LAYOUTS):
            place = layout.joinpath(*parts)
            taken = [place.with_name(f"{place.name}.py")]
            if not (place.is_symlink() or (place / LISTING).exists()):
                taken.append(place / "__init__.py")
            for path in filter(Path.exists, taken):
                raise UserError(
                    f"the generated package {self.settings.package} would hide this file; give it "
                    f'another name, such as package = "{parts[0]}._C", and import that here',
                    path,
                )
            if _holds_python(layout / parts[0]):
                return place
        return None

    def _select_own_python(self) -> list[Path] | None:
        """Tells hatchling what to ship. None if the project has told it, in `[tool.hatch]`."""
        builder = self._wheels
        if any(_option(builder, key, None) for key in _SELECTIONS):
            return None
        # A flat layout has tests and scripts too, so only these names are known to be the product.
        names = {self.settings.package.partition(".")[0], self.name.replace("-", "_")}
        names.add(builder.normalize_file_name_component(builder.metadata.core.raw_name))
        named = [layout / name for layout in _LAYOUTS for name in names]
        found = {
            *filter(_holds_python, named),
            *filter(Path.is_file, (Path(f"{name}.py") for name in names)),
            *filter(_holds_python, (each.parent for each in Path("src").glob("*/__init__.py"))),
            *Path("src").glob("*.py"),
        }
        if found:
            builder.target_config["only-include"] = sorted(map(str, found))
            builder.target_config["sources"] = _option(builder, "sources", ["src"])
        return sorted(found)

    def _exclude_products(self, builder: WheelBuilder | SdistBuilder) -> None:
        """What builds leave behind stays out, whether or not the project's `.gitignore` says so."""
        settings = self.settings
        products = [settings.package_folder, settings.source_folder, settings.build_folder]
        products += [Path("build"), *(each.parent for each in Path().glob("*/pyvenv.cfg"))]
        patterns = [_pattern(path) for path in products]
        if self.place and "." in settings.package:
            # The link of an editable install, and the extension of a binding that came before.
            patterns += [_pattern(self.place), f"{_pattern(self.place)}.*so"]
        builder.target_config["exclude"] = [*_option(builder, "exclude", []), *patterns]


def distribution_name(package: str) -> str:
    return canonicalize_name(package.partition(".")[0].strip("_"))


def torch_requirements(requirements: Iterable[Requirement]) -> list[Requirement]:
    named = (each for each in requirements if canonicalize_name(each.name) == "torch")
    return [each for each in named if not each.marker or each.marker.evaluate({"extra": ""})]


def _with_metadata(document: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """A folder with no `[project]` is named after its package."""
    default = {
        "name": distribution_name(settings.package),
        "version": FIRST_VERSION,
        "description": "Python bindings of libtorch C++ code",
    }
    project = document.get("project", default)
    if settings.package_version and isinstance(project, dict):
        try:
            version = str(Version(settings.package_version))
        except InvalidVersion:
            cause = f"{settings.package_version!r} is not a valid version, such as 1.2.0"
            raise UserError(cause) from None
        dynamic = [name for name in project.get("dynamic", []) if name != "version"]
        project = project | {"version": version, "dynamic": dynamic}
    return document | {"project": project}


def _holds_python(folder: Path) -> bool:
    """Whether the user has written any in it."""
    generated = [listing.parent for listing in folder.rglob(LISTING)]
    return any(not any(map(file.is_relative_to, generated)) for file in folder.rglob("*.py"))


def _option(builder: WheelBuilder | SdistBuilder, key: str, default: Any) -> Any:
    return builder.target_config.get(key, builder.build_config.get(key, default))


def _pattern(path: Path) -> str:
    """A `.gitignore` pattern that matches this path alone."""
    inside = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(inside))


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """hatchling reports faults in the configuration with Python's own exceptions."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise UserError(str(error), pyproject.FILE) from None
    except OSError as error:
        raise UserError(error.strerror or str(error), error.filename or pyproject.FILE) from None

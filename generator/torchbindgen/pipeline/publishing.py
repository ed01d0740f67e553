"""Updates the importable package from the generated sources and the compiled extension."""

import compileall
from pathlib import Path

from torchbindgen.build.toolchain import extension_name
from torchbindgen.model.fingerprints import Fingerprints
from torchbindgen.model.owned_folder import owned_files, update_folder

_STAGED = "python/"


def package_files(generated: dict[str, bytes]) -> dict[str, bytes]:
    """The generated files that go into the importable package, by their paths within it."""
    return {n.removeprefix(_STAGED): text for n, text in generated.items() if n.startswith(_STAGED)}


def publish_stubs(sources: Path, package: Path) -> None:
    """Stubs are of use before the first build, but a package that works is left alone."""
    if not any(name.endswith(".so") for name in owned_files(package)):
        update_folder(package, {name: path.read_bytes() for name, path in _staged(sources).items()})


def publish(sources: Path, extension: Path, package: Path, fingerprints: Fingerprints) -> bool:
    """Returns whether anything changed. A process that has the old files loaded keeps them."""
    originals = _staged(sources) | {extension_name(): extension}
    wanted = {name: fingerprints.of(path) for name, path in originals.items()}
    if wanted == {name: fingerprints.of(package / name) for name in owned_files(package)}:
        return False
    update_folder(package, {name: path.read_bytes() for name, path in originals.items()})
    compileall.compile_dir(package, quiet=2)
    return True


def _staged(sources: Path) -> dict[str, Path]:
    names = (name for name in owned_files(sources) if name.startswith(_STAGED))
    return {name.removeprefix(_STAGED): sources / name for name in names}

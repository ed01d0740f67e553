"""The stages as the commands combine them."""

import compileall
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import filelock

from torchbindgen.build import symbols
from torchbindgen.build.compilation import Compilation, Progress, default_jobs
from torchbindgen.build.toolchain import extension_name, find_compiler, find_torch
from torchbindgen.errors import UserError
from torchbindgen.model.owned_folder import owned_files, update_folder
from torchbindgen.model.staging import write_changes
from torchbindgen.pipeline.settings import Settings
from torchbindgen.pipeline.stamp import Stamp, load_stamp, state_of_libraries


def package_files(generated: dict[str, bytes]) -> dict[str, bytes]:
    """The generated files that go into the importable package, by their paths within it."""
    staged = "python/"
    return {n.removeprefix(staged): text for n, text in generated.items() if n.startswith(staged)}


class Reporter(Protocol):
    def say(self, message: str) -> None: ...
    def progress(self, title: str) -> AbstractContextManager[Progress]: ...


class Run:
    def __init__(self, settings: Settings, reporter: Reporter) -> None:
        self.settings = settings
        self.reporter = reporter
        self.torch = find_torch()
        find_compiler()
        self.stamp = Stamp()
        self.compilation = Compilation(settings.source_folder, settings.build_folder, self.torch)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """A second run for the same package waits for the first."""
        self.settings.build_folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.settings.build_folder / "lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            self.reporter.say(f"Waiting for another run that builds {self.settings.package}.")
            lock.acquire()
        try:
            self.stamp = load_stamp(self.settings)
            yield
        finally:
            lock.release()

    def everything(self) -> None:
        parses = self.settings.has_inputs
        if not self.stamp.is_current(self.settings, parses):
            with self._head_start():
                self.generate(parses)
        self.build()

    def parse(self) -> None:
        from torchbindgen.pipeline.context import Context
        from torchbindgen.pipeline.parsing import parse

        if not self.settings.has_inputs:
            raise UserError("nothing to parse; give --javadoc or --header, or configure them")
        parsed = parse(Context(self.settings))
        write_changes(parsed.changes)
        folder, changed = self.settings.spec_folder, len(parsed.changes)
        self.reporter.say(f"{folder}: {len(parsed.specs)} specs, {changed} files changed.")

    def generate(self, parses: bool) -> None:
        from torchbindgen.pipeline.context import Context
        from torchbindgen.pipeline.generating import generate, package_specs

        started, settings, context = time.time_ns(), self.settings, Context(self.settings)
        self.reporter.say("Reading the inputs." if parses else "Reading the specs.")
        parsed = package_specs(context, parses)
        if parsed.is_shipped:
            self.reporter.say(f"{settings.spec_folder} has none, so these are libtorch's own.")
        linked = state_of_libraries(parsed.files.link)
        undefined = self.stamp.undefined if linked == self.stamp.linked else {}
        generated = generate(context, parsed, undefined, self.stamp.unlinked)
        write_changes(parsed.changes)
        update_folder(settings.source_folder, generated.files)
        if not any(name.endswith(".so") for name in owned_files(settings.package_folder)):
            self._publish({})  # there is no working package to keep, and the stubs are of use
        outcomes = generated.plan.outcomes
        self.stamp = Stamp(
            watched=[*map(str, (*generated.read, self.torch.version_file))],
            counts=dict(Counter(outcome.status for outcome in outcomes)),
            skipped=[
                f"{outcome.member}: {outcome.detail}"
                for outcome in outcomes
                if outcome.status == "skipped" and not outcome.member.startswith("torch::")
            ],
            unmatched=list(generated.unmatched),
            libraries=[*map(str, parsed.files.library_files)],
            undefined=undefined,
            linked=linked,
            unlinked=sorted({*self.stamp.unlinked, *generated.gained}),
        ).sealed(settings, parses, started)
        self.stamp.save(settings)

    def build(self) -> None:
        """Compiles. If the link shows that other members are undefined than thought, goes again."""
        if not self._is_generated:
            raise UserError("nothing is generated yet; run `generate`", self.settings.source_folder)
        while True:
            with self.reporter.progress(f"Compiling {self.settings.package}") as progress:
                self.compilation.run(self.settings.jobs or None, progress)
            extension = self.compilation.extension.read_bytes()
            published = self.settings.package_folder / extension_name()
            if (published.exists() and published.read_bytes() == extension) or self._is_whole():
                self._publish({extension_name(): extension})
                if self.stamp.unlinked:
                    replace(self.stamp, unlinked=[]).save(self.settings)
                return
            self.generate(parses=self.stamp.is_current(self.settings, parsed=True))

    def wheel(self, folder: Path) -> Path:
        from torchbindgen.build.wheels import checked_version, write_wheel

        release = checked_version(self.settings.package_version)
        self.everything()
        package = self.settings.package_folder
        files = {name: (package / name).read_bytes() for name in owned_files(package)}
        # The extension looks beside itself for the shared libraries that were linked by path.
        linked = {Path(library).resolve() for library in self.stamp.libraries}
        loaded = symbols.loaded_libraries(self.compilation.extension, self.torch)
        files |= {name: path.read_bytes() for name, path in loaded.items() if path in linked}
        return write_wheel(folder, self.settings.package, release, self.torch.version, files)

    @property
    def _is_generated(self) -> bool:
        return (self.settings.source_folder / "report.md").exists()

    @contextmanager
    def _head_start(self) -> Iterator[None]:
        """On a first run, keeps the other cores busy while one reads the headers."""
        from torchbindgen.render import render_skeleton

        settings, jobs = self.settings, self.settings.jobs or default_jobs()
        has_own_code = bool(settings.headers) or (settings.spec_folder / "package.yaml").exists()
        # With headers alone there are two files to compile, and a core for each later on.
        if jobs == 1 or self._is_generated or (has_own_code and not settings.sources):
            yield
            return
        skeleton = render_skeleton(settings.package)
        update_folder(settings.source_folder, {n: text.encode() for n, text in skeleton.items()})
        with self.compilation.head_start(min(jobs, 2), precompiles=not has_own_code):
            yield

    def _is_whole(self) -> bool:
        """Whether the extension binds just what is defined. If not, notes what is not."""
        missing = symbols.demangled(symbols.missing_symbols(self.compilation.extension, self.torch))
        known = self.stamp.undefined
        if known:
            defined = symbols.defined_symbols(self.compilation.objects())
            known = {symbol: name for symbol, name in known.items() if symbol not in defined}
        if known | missing != self.stamp.undefined:
            self.stamp = replace(self.stamp, undefined=known | missing)
            return False
        if missing:
            replace(self.stamp, digest="", undefined={}).save(self.settings)
            names = "".join(f"\n  {name}" for name in list(missing.values())[:10])
            raise UserError(
                "the C++ uses what nothing defines; add its file with --source or its library "
                f"with --link:{names}"
            )
        return True

    def _publish(self, compiled: dict[str, bytes]) -> None:
        """Each file is replaced by renaming, so a process that has the old one loaded keeps it."""
        sources, folder = self.settings.source_folder, self.settings.package_folder
        files = {name: (sources / name).read_bytes() for name in owned_files(sources)}
        update_folder(folder, package_files(files) | compiled)
        if compiled:
            compileall.compile_dir(folder, quiet=2)

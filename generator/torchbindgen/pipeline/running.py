"""The stages as the commands combine them."""

import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Protocol

import filelock

from torchbindgen.build import cuda, symbols
from torchbindgen.build.blame import blamed_members
from torchbindgen.build.compilation import Compilation
from torchbindgen.build.failures import CompileError
from torchbindgen.build.flags import openmp
from torchbindgen.build.plain import PlainCompilation
from torchbindgen.build.progress import Progress
from torchbindgen.build.resources import default_jobs
from torchbindgen.build.toolchain import NEWEST_TRIED, find_compiler, find_torch
from torchbindgen.errors import UserError
from torchbindgen.model.fingerprints import Fingerprints, digest
from torchbindgen.model.owned_folder import update_folder
from torchbindgen.model.project import MANIFEST, ProjectFiles
from torchbindgen.model.staging import write_changes
from torchbindgen.pipeline import stamp as stamps
from torchbindgen.pipeline.cache import cache_folder, trim
from torchbindgen.pipeline.linking import (
    Exclusions,
    Linked,
    NotCompiled,
    Symbols,
    UndefinedSymbols,
    link_loop,
)
from torchbindgen.pipeline.project_files import PLAIN_MARK, from_build_record
from torchbindgen.pipeline.publishing import publish, publish_stubs
from torchbindgen.pipeline.settings import Settings
from torchbindgen.pipeline.stamp import Stamp

if TYPE_CHECKING:
    from torchbindgen.pipeline.draft import Draft
    from torchbindgen.readers.headers.bodies.survey import Survey


_PRAGMA_OMP = re.compile(rb"#\s*pragma\s+omp\s+parallel")


class Reporter(Protocol):
    def say(self, message: str) -> None: ...
    def progress(self, title: str) -> AbstractContextManager[Progress]: ...
    def summarise(self, summary: stamps.Summary, report: Path) -> None: ...


@contextmanager
def exclusive_run(settings: Settings, reporter: Reporter) -> Iterator["Run"]:
    """A second run for the same package waits for the first."""
    settings.build_folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(settings.build_folder / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        reporter.say(f"Waiting for another run that builds {settings.package}.")
        lock.acquire()
    try:
        yield Run(settings, reporter)
    finally:
        lock.release()


class Run:
    def __init__(self, settings: Settings, reporter: Reporter) -> None:
        self.settings = settings
        self.torch = find_torch()
        find_compiler()
        self.cache = cache_folder(Path(settings.build_dir))
        self.stamp = stamps.load_stamp(settings.build_folder)
        self._reporter = reporter
        self._contents = Fingerprints(settings.build_folder / "stamp-fingerprints.json")
        if self.torch.is_newer_than_tried:
            reporter.say(
                f"warning: torchbindgen was tried with torch up to {NEWEST_TRIED[0]}."
                f"{NEWEST_TRIED[1]}, and this is {self.torch.version}. "
                "If something fails, upgrade torchbindgen."
            )

    def everything(self, *, mentions_left_out: bool = True) -> None:
        parses = self.settings.has_inputs
        if self.is_generated(parses):
            return self.build(mentions_left_out=mentions_left_out)
        with self._head_start():
            self.generate(parses)
            self.build(mentions_left_out=mentions_left_out)

    def parse(self) -> None:
        if not self.settings.has_inputs:
            raise UserError("nothing to parse; give --javadoc or --header, or configure them")
        draft = self._draft(parses=True)
        parsed = draft.package_specs
        for warning in draft.warnings:
            self._reporter.say(f"warning: {warning}")
        write_changes(parsed.changes)
        folder, changed = self.settings.spec_folder, len(parsed.changes)
        self._reporter.say(f"{folder}: {len(parsed.specs)} specs, {changed} files changed.")
        trim(self.cache)

    def generate(self, parses: bool, exclusions: Exclusions | None = None) -> None:
        """Unless `exclusions` are given, they are as much of the stamp's as must still hold."""
        settings, started = self.settings, time.time_ns()
        inputs, draft = self._inputs(parses), self._draft(parses)
        if exclusions:
            self._reporter.say("Generating again, without what did not compile or link.")
        else:
            self._reporter.say("Reading the inputs." if parses else "Reading the specs.")
        if draft.package_specs.is_shipped:
            self._reporter.say(f"{settings.spec_folder} has none, so these are libtorch's own.")
        files = draft.package_specs.files
        libraries = self._libraries(files)
        headers = digest(inputs, self._contents.of_all(draft.declared.files))
        earlier = self.stamp
        exclusions = exclusions or Exclusions(
            earlier.exclusions.undefined if libraries == earlier.libraries else {},
            earlier.exclusions.uncompilable if headers == earlier.headers else {},
        )
        generated = draft.generate(exclusions, earlier.unlinked)
        write_changes(draft.package_specs.changes)
        update_folder(settings.source_folder, generated.files)
        publish_stubs(settings.source_folder, settings.package_folder)
        stamp = Stamp(
            inputs=inputs,
            outputs=self._outputs(),
            summary=draft.summary(generated),
            exclusions=exclusions,
            libraries=libraries,
            headers=headers,
            unlinked=sorted({*earlier.unlinked, *generated.gained}),
        )
        answers = draft.reader.answers
        stamps.requests_record(stamp, settings.build_folder).save(list(answers))
        self._save(stamps.with_answers(stamp, answers, started, self._contents, self.cache))
        trim(self.cache)

    def is_generated(self, parses: bool) -> bool:
        """Whether `generate` would change nothing."""
        stamp, started = self.stamp, time.time_ns()
        if (stamp.inputs, stamp.outputs) != (self._inputs(parses), self._outputs()):
            return False
        if stamp.exclusions.undefined and stamp.libraries != self._libraries(self._project()):
            return False
        if stamp.cpp == self._contents.of_all(stamp.cpp_files):
            return True
        if stamp.exclusions.uncompilable:  # an edit in the body of a template may have mended one
            return False
        from torchbindgen.readers.headers import read_headers

        asked = stamps.requests_record(stamp, self.settings.build_folder).current()
        requests = asked.value if asked else []
        answers = {request: read_headers(request, self.cache) for request in requests}
        renewed = stamps.with_answers(stamp, answers, started, self._contents, self.cache)
        if renewed.declarations == stamp.declarations:
            self._save(renewed)
        return self.stamp is renewed

    def build(self, *, mentions_left_out: bool = True) -> None:
        settings = self.settings
        try:
            link_loop(self.stamp.exclusions, self._link, self._generate_without)
        except UndefinedSymbols:
            self._save(replace(self.stamp, inputs="", exclusions=Exclusions()))
            raise
        extension = self._compilation.extension
        if publish(settings.source_folder, extension, settings.package_folder, self._contents):
            trim(self.cache)
        self._save(replace(self.stamp, unlinked=[], verified=self._link_digest()))
        if mentions_left_out and (left_out := self.left_out_cuda):
            names = ", ".join(path.name for path in left_out)
            reason = cuda.obstacle(self.torch, settings.without_cuda)
            self._reporter.say(f"Left out {names}, because {reason}. A call into them will raise.")

    def imported(self) -> ModuleType:
        from torchbindgen.pipeline.importing import import_version

        name, folder = self.settings.package, self.settings.package_folder
        return import_version(name, folder, self.libraries, self._contents)

    @property
    def libraries(self) -> list[Path]:
        return symbols.library_files(self._project().link)

    @property
    def files_read(self) -> set[str]:
        """The C++ and the libraries that the last build depends on, by their absolute paths."""
        return {*self.stamp.cpp_files, *self._compilation.inputs(), *map(str, self.libraries)}

    @property
    def left_out_cuda(self) -> list[Path]:
        """The .cu files that the build did not compile."""
        sources = list(self._project().cuda_sources)
        return sources if sources and cuda.obstacle(self.torch, self.settings.without_cuda) else []

    def _link(self, undefined: Symbols) -> Linked | NotCompiled:
        project, compilation = self._project(), self._compilation
        try:
            with self._reporter.progress(f"Compiling {self.settings.package}") as progress:
                if isinstance(compilation, PlainCompilation):
                    compilation.run(self.settings.jobs or None, progress)
                else:
                    survey = partial(self._survey, project)
                    compilation.run(project, survey, self.settings.jobs or None, progress)
        except CompileError as error:
            if isinstance(compilation, PlainCompilation):
                return NotCompiled(error, compilation.blamed_members(error.output))
            shards = self.settings.source_folder / "cpp"
            return NotCompiled(error, blamed_members(error.output, shards))
        if self.stamp.verified == self._link_digest():
            return Linked({}, frozenset())
        missing = symbols.missing_symbols(compilation.extension, self.torch)
        defined = symbols.defined_symbols(compilation.objects()) if undefined else set()
        return Linked(symbols.demangled(missing), frozenset(defined & undefined.keys()))

    def _survey(self, project: ProjectFiles) -> "Survey":
        from torchbindgen.pipeline.reading import survey_of

        survey = survey_of(project, self.torch, self.cache)
        if not openmp(self.torch) and "-fopenmp" not in project.options:
            for path in (p for p in survey.forwards.files if _PRAGMA_OMP.search(p.read_bytes())):
                self._reporter.say(
                    f"warning: {path}: its `#pragma omp` runs on one thread, as clang++ cannot use "
                    "torch's OpenMP runtime. Build with g++, or use at::parallel_for."
                )
        for each in survey.forwards.skipped:
            self._reporter.say(
                f"warning: {each.path}:{each.line}: hooks and replacements miss the calls that "
                f"C++ makes of this forward, as {each.reason}"
            )
        return survey

    def _generate_without(self, exclusions: Exclusions) -> None:
        parses = self.stamp.inputs == self._inputs(parses=True)  # as the last generation did
        self.generate(parses and self.settings.has_inputs, exclusions)

    def _head_start(self) -> AbstractContextManager[None]:
        """Keeps the other cores busy while one reads the headers."""
        settings = self.settings
        if (settings.jobs or default_jobs()) == 1 or settings.emit == "pybind11":
            return nullcontext()
        chooses = settings.only or settings.javadoc or settings.headers or settings.sources
        has_own_code = settings.extra or (settings.spec_folder / MANIFEST).exists()
        return self._with_runtime.head_start(is_all_of_libtorch=not (chooses or has_own_code))

    @property
    def _compilation(self) -> Compilation | PlainCompilation:
        """The build that suits what was generated: plain pybind11, or modules on the runtime."""
        settings = self.settings
        if (settings.source_folder / PLAIN_MARK).exists():
            return PlainCompilation(settings.source_folder, settings.build_folder, settings.debug)
        return self._with_runtime

    @cached_property
    def _with_runtime(self) -> Compilation:
        settings = self.settings
        folders = settings.source_folder, settings.build_folder
        return Compilation(*folders, self.torch, self.cache, settings.debug, settings.without_cuda)

    def _draft(self, parses: bool) -> "Draft":
        from torchbindgen.pipeline.draft import Draft

        return Draft(self.settings, self.torch, self.cache, parses)

    def _project(self) -> ProjectFiles:
        return from_build_record(self.settings.source_folder)

    def _inputs(self, parses: bool) -> str:
        return stamps.inputs_digest(self.settings, parses, self.torch, self._contents)

    def _outputs(self) -> str:
        folders = (self.settings.spec_folder, self.settings.source_folder)
        return stamps.outputs_digest(folders, self._contents)

    def _libraries(self, files: ProjectFiles) -> str:
        return digest(files.link, self._contents.of_all(symbols.library_files(files.link)))

    def _link_digest(self) -> str:
        """A source or a library can change what is defined, yet leave the extension as it was."""
        objects = self._compilation.objects() if self.stamp.exclusions.undefined else []
        libraries = symbols.library_files(self._project().link)
        return self._contents.of_all([self._compilation.extension, *objects, *libraries])

    def _save(self, stamp: Stamp) -> None:
        self.stamp = stamp
        if stamp != stamps.load_stamp(self.settings.build_folder):
            stamp.save(self.settings.build_folder)
        self._contents.save()

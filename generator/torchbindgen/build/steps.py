"""The steps from generated C++ and the user's own to an extension module."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import resources
from pathlib import Path

from torchbindgen.build import cuda, instrumenting, link_line, symbols
from torchbindgen.build.cmake_lists import cmake_lists
from torchbindgen.build.failures import CompileError
from torchbindgen.build.flags import Flags, system
from torchbindgen.build.instrumenting import Mirror, instrumented
from torchbindgen.build.left_out import stand_ins
from torchbindgen.build.ninja_build import NinjaBuild
from torchbindgen.build.parser_flags import system_copies
from torchbindgen.build.prebuilt import Prebuilt, Store
from torchbindgen.build.precompiled import Prefix, Tier, Tiers
from torchbindgen.build.progress import Progress, Step
from torchbindgen.build.toolchain import Torch
from torchbindgen.build.units import Unit, UnitPlanner
from torchbindgen.model.fingerprints import Fingerprints
from torchbindgen.model.project import ProjectFiles, language_of
from torchbindgen.model.records import Record
from torchbindgen.model.staging import write_changes
from torchbindgen.readers.headers.bodies.libtorch_forwards import libtorch_forwards
from torchbindgen.readers.headers.bodies.survey import Survey
from torchbindgen.readers.headers.include_search import absent_headers

_RUNTIME = Path(str(resources.files("torchbindgen.runtime"))) / "cpp"
_LANGUAGES = {"c++": "CXX", "c": "C", "cuda": "CUDA"}
_FIRST_ERROR = re.compile(r"([^/\n]+):(\d+):\d+: (?:fatal )?error: ")


@dataclass(kw_only=True)
class BuildSteps:
    generated: Path
    extension: Path
    torch: Torch
    cache: Path
    debug: bool
    cuda_obstacle: Callable[[], str]
    environment: object  # all of the machine's settings that bear on a build
    contents: Fingerprints
    _early_tier: Tier | None = None

    @cached_property
    def ninja(self) -> NinjaBuild:
        return NinjaBuild(self.extension.parent)

    def start_early(self, is_all_of_libtorch: bool) -> None:
        self._runtime(_RUNTIME).start()
        if is_all_of_libtorch:  # every shard will wait for this header
            self._early_tier = self._libtorch_alone(_RUNTIME)[0]
            self._early_tier.start()

    def cancel(self) -> None:
        self._store.cancel()
        if self._early_tier:
            self._early_tier.cancel()

    def run(
        self,
        project: ProjectFiles,
        find_survey: Callable[[], Survey],
        changed: set[str],
        jobs: int,
        progress: Progress,
    ) -> dict[str, str | None]:
        """`changed` has the files that differ from the last build's. Returns those of this one."""
        runtime = self._runtime(self.generated / "runtime")
        on_runtime = partial(progress, Step("the runtime, once for this machine"))
        try:
            runtime.finish(on_runtime) if jobs == 1 else runtime.start()
            survey = find_survey() if project.has_own_code else Survey()
            own = {*survey.forwards.files, *project.includes, *project.sources, *project.extra}
            watched = absent_headers(project, {path: path.read_bytes() for path in own})
            inputs = self.contents.of_each(own | watched)
            texts = self._update_mirror(project, own, survey)
            self._discard_stale(changed, is_search_changed=any(str(p) in changed for p in watched))
            units = self._compile(project, survey, texts, jobs, progress)
            runtime.finish(on_runtime)
            self._link(project, jobs)
        finally:
            self.cancel()
        read = {path for paths in self.ninja.dependencies().values() for path in paths}
        read.update(runtime.inputs())
        read.update(path for tier in _tiers(units) for path in tier.entry.inputs())
        read.update(map(str, Path(__file__).parent.glob("*.py")))  # an upgrade may change flags
        for tier, _ in _tiers(units).most_common(jobs):
            tier.compile_later()
        # What lies in these two is made from the rest, and may be deleted.
        derived = (f"{self.cache}{os.sep}", f"{self.extension.parent}{os.sep}")
        return self.contents.of_each(p for p in read if not p.startswith(derived)) | inputs

    def _compile(
        self,
        project: ProjectFiles,
        survey: Survey,
        texts: Mapping[Path, bytes],
        jobs: int,
        progress: Progress,
    ) -> list[Unit]:
        """See Note [Tiers] in precompiled.py for why a file may get a second try."""
        record = Record[set[str]](self.extension.parent / "as-written.record")
        stored = record.current()
        as_written = stored.value if stored else set()
        while True:
            units = list(self._units(project, survey, texts, as_written))
            for tier, count in _tiers(units).items():
                tier.entry.finish()
                if count > jobs or tier is self._early_tier:
                    tier.compile(
                        partial(progress, Step("libtorch's headers, once for this machine"))
                    )
            self.ninja.configure(self._cmake_lists(project, units), self.environment)
            try:
                self.ninja.build("objects", jobs, progress)
            except CompileError as error:
                if not (again := set(_lacking_headers(units, error.output))):
                    raise
                as_written |= again
            else:
                record.save(as_written)
                return units

    def _link(self, project: ProjectFiles, jobs: int) -> None:
        self.ninja.build("_native", jobs, lambda _: None)
        if left_out := self._left_out(project):
            missing = symbols.demangled(symbols.missing_symbols(self.extension, self.torch))
            if text := stand_ins(missing, left_out, self.cuda_obstacle()):
                write_changes({self._stand_ins: text})
                self.ninja.build("_native", jobs, lambda _: None)

    def _units(
        self,
        project: ProjectFiles,
        survey: Survey,
        texts: Mapping[Path, bytes],
        as_written: set[str],
    ) -> Iterator[Unit]:
        if not project.has_own_code:
            return self._units_of_libtorch()
        toolkit = cuda.find_toolkit() if project.has_cuda else None
        return UnitPlanner(
            project=project,
            survey=survey,
            generated=self.generated,
            mirror=self._mirror,
            texts=texts,
            flags=self._flags,
            store=self._store,
            libtorch=[self._instrumented_libtorch(), *system_copies(self.torch, self.cache)],
            cuda_include_dirs=toolkit.include_dirs(self.torch) if toolkit else [],
            left_out=self._left_out(project),
            shares_symbols=bool(link_line.shared_libraries(project)),
            precompiles=not self._launcher,
            as_written=as_written,
        ).units()

    def _units_of_libtorch(self) -> Iterator[Unit]:
        tier, options = self._libtorch_alone(self.generated / "runtime")
        if self._early_tier and self._early_tier.entry is tier.entry:
            tier = self._early_tier  # which holds the running compiler
        prefix = Prefix(tier, is_as_written=True)
        for shard in sorted(self.generated.glob("*.cpp")):
            file = self._mirror.path(shard)
            yield Unit(
                name=shard.stem, file=file, options=options, prefix=prefix, is_generated=True
            )

    def _libtorch_alone(self, runtime: Path) -> tuple[Tier, tuple[str, ...]]:
        """The tier and options for a package with none of the user's code. There the runtime's own
        headers can be precompiled too."""
        headers = sorted((runtime / "include").glob("*.h"))
        files = {f"runtime/include/{path.name}": path.read_bytes() for path in headers}
        copies = self._store.entry("runtime-headers", files, lambda: files).finish()
        options = (*system([copies]), *self._flags.libtorch_alone())
        tiers = Tiers(self._store, [*self._flags.compiler, *options], not self._launcher)
        return tiers.of(["runtime/include/binding.h"]), options

    @cached_property
    def _flags(self) -> Flags:
        return Flags(self.torch, self.debug)

    @cached_property
    def _store(self) -> Store:
        return Store(self.cache, self.torch, self.contents)

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror(self.extension.parent / "instrumented")

    @property
    def _stand_ins(self) -> Path:
        return self.extension.parent / "left_out.cpp"

    @property
    def _launcher(self) -> list[str]:
        """Caches and distributed compilers do badly with a precompiled header."""
        return list(filter(None, os.environ.get("CMAKE_CXX_COMPILER_LAUNCHER", "").split(";")))

    def _left_out(self, project: ProjectFiles) -> tuple[Path, ...]:
        return project.cuda_sources if project.cuda_sources and self.cuda_obstacle() else ()

    def _runtime(self, sources: Path) -> Prebuilt:
        paths = [*_cpp_files(sources / "include"), *_cpp_files(sources / "src")]
        files = {str(path.relative_to(sources)): path.read_bytes() for path in paths}
        command = [*self._launcher, *self._flags.compiler, *self._flags.runtime()]
        command += ["-c", "src/runtime.cpp", "-o", "runtime.o"]
        return self._store.entry("runtime", files, lambda: files, command)

    def _instrumented_libtorch(self) -> Path:
        """A folder of headers that take the place of libtorch's."""
        runtime = self.generated / "runtime/include"
        files = {
            "include/runtime/include/intercept.h": (runtime / "intercept.h").read_bytes(),
            "include/ATen/ParallelOpenMP.h": (runtime / "parallel_for.h").read_bytes(),
        }

        def all_files() -> dict[str, bytes]:
            found, frontend = libtorch_forwards(self.torch.frontend), self.torch.frontend.resolve()
            texts = instrumented(found.files, found.definitions)
            return files | {f"include/{p.relative_to(frontend)}": t for p, t in texts.items()}

        key = (files, self.torch.frontend, self.contents.of(self.torch.version_file))
        entry = self._store.entry("libtorch", key, all_files)
        entry.made_by = [instrumenting.__file__]
        return entry.finish() / "include"

    def _update_mirror(
        self, project: ProjectFiles, own: set[Path], survey: Survey
    ) -> dict[Path, bytes]:
        # The generated files are copied too, so that their includes lead to the copies.
        files = [*own, *_cpp_files(self.generated)]
        files += (self.generated / "runtime/include").glob("*.h") if own else ()
        forwards, units = survey.forwards, (survey.headers, *survey.sources.values())
        texts = instrumented(
            files,
            (*forwards.definitions, *(each for each in forwards.kernels if not each.is_noexcept)),
            sources=(*project.sources, *project.extra),
            inlined=set(survey.headers.outright),
            removed=[block for unit in units for block in unit.module_blocks],
        )
        self._mirror.update(texts, project.include_dirs)
        return texts

    def _discard_stale(self, changed: set[str], is_search_changed: bool) -> None:
        """Ninja goes by times, and would miss a file that was restored with an older one. Nor does
        it know of a new header that hides another."""
        is_configured = (self.ninja.folder / "build.ninja").exists()
        dependencies = self.ninja.dependencies() if changed and is_configured else {}
        stale = [
            output
            for output, read in dependencies.items()
            if is_search_changed or not changed.isdisjoint(read)
        ]
        self.ninja.discard([*stale, self.extension, self.ninja.log])

    def _cmake_lists(self, project: ProjectFiles, units: Sequence[Unit]) -> str:
        languages = {"CXX", *(_LANGUAGES[language_of(unit.file)] for unit in units)}
        libraries = list(link_line.libraries(project, self.torch))
        toolkit = cuda.find_toolkit() if project.has_cuda and not self.cuda_obstacle() else None
        if toolkit:
            toolkit.check(self.torch)
            libraries += map(str, toolkit.libraries(self.torch))
        if self._left_out(project):
            write_changes({self._stand_ins: "// Filled in after a first link.\n"})
        exports = self.extension.parent / "exports.txt"
        if shared := link_line.shared_libraries(project):
            write_changes({exports: link_line.exports(shared)})
        wrapped = self.generated / "wrapped_symbols.txt"
        return cmake_lists(
            extension=self.extension.name,
            languages=sorted(languages),
            toolkit=toolkit,
            host_compiler=cuda.host_compiler(),
            units=units,
            includes_own_headers=bool(project.includes),
            runtime=self._runtime(self.generated / "runtime").folder / "runtime.o",
            stand_ins=self._stand_ins if self._left_out(project) else None,
            exports=exports if shared else None,
            wrapped=wrapped.read_text().split() if wrapped.exists() else [],
            libraries=libraries,
            run_paths=link_line.run_paths(project),
            torch_libraries=self.torch.library_dir,
        )


def _tiers(units: Sequence[Unit]) -> Counter[Tier]:
    return Counter(unit.prefix.tier for unit in units if unit.prefix)


def _lacking_headers(units: Sequence[Unit], output: Sequence[str]) -> Iterator[str]:
    """The units that may have failed for want of a header, as the reader saw no such error."""
    for failure in "".join(output).split("FAILED: ")[1:]:
        error = _FIRST_ERROR.search(failure)
        for unit in units:
            is_reduced = unit.prefix and not unit.prefix.is_as_written
            is_its = f"/{unit.name}.dir/" in failure.partition("\n")[0]
            if (
                is_reduced
                and is_its
                and error
                and (error[1], int(error[2])) not in unit.known_errors
            ):
                yield unit.name


def _cpp_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".h", ".cpp"))

"""Compiles one package, doing again only what a change of content calls for."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from torchbindgen.build import cuda
from torchbindgen.build.progress import Progress
from torchbindgen.build.resources import default_jobs
from torchbindgen.build.symbols import library_files
from torchbindgen.build.toolchain import Torch, extension_name, find_compiler, python_include
from torchbindgen.model.fingerprints import Fingerprints, digest
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.records import Record, Stored

if TYPE_CHECKING:
    from torchbindgen.build.steps import BuildSteps
    from torchbindgen.readers.headers.bodies.survey import Survey

_VARIABLES = (
    *("CXXFLAGS", "CC", "CFLAGS", "LDFLAGS", "CMAKE_CXX_COMPILER_LAUNCHER"),
    *("CPATH", "CPLUS_INCLUDE_PATH", *cuda.VARIABLES),
)


class Compilation:
    def __init__(
        self, sources: Path, folder: Path, torch: Torch, cache: Path, debug: bool, no_cuda: bool
    ) -> None:
        self._no_cuda = no_cuda
        self.sources = sources.resolve()
        self.folder = folder.resolve()
        self.torch, self.cache, self.debug = torch, cache, debug
        self.extension = folder / extension_name()
        self._contents = Fingerprints(self.folder / "build-fingerprints.json")
        # Its value is a digest of the settings, since a change of those leaves most objects good.
        self._record = Record[str](self.folder / "built.record", checksum_of=self._contents.of)

    def run(
        self,
        project: ProjectFiles,
        find_survey: "Callable[[], Survey]",
        jobs: int | None,
        progress: Progress,
    ) -> None:
        generated = sorted((self.sources / "cpp").rglob("*"))
        libraries = library_files(project.link)
        nvcc = (cuda.find_nvcc(), self._no_cuda) if project.has_cuda else None
        settings = digest(project, self.debug, self._environment, generated, libraries, nvcc)
        last = self._record.last() or Stored("", {})
        changed = self._record.changed(last)
        if settings != last.value or changed or not self.extension.exists():
            # A build that fails must leave nothing to vouch for it, and what has changed on record.
            self._record.save("", last.inputs)
            inputs = self._contents.of_each((*generated, *libraries))
            jobs = jobs or default_jobs()
            inputs |= self._steps.run(project, find_survey, changed, jobs, progress)
            self._record.save(settings, inputs)
        self._contents.save()

    @contextmanager
    def head_start(self, is_all_of_libtorch: bool) -> Iterator[None]:
        """Compiles in the background what no spec affects. `run` must follow within the block."""
        try:
            self._steps.start_early(is_all_of_libtorch)
            yield
        finally:
            self._steps.cancel()

    def inputs(self) -> list[str]:
        """Every file that went into the last build."""
        last = self._record.last()
        return list(last.inputs) if last else []

    def objects(self) -> list[Path]:
        """Those of the current build, as a removed source leaves its object behind."""
        return [path for path in self._steps.ninja.inputs("_native") if path.suffix == ".o"]

    @cached_property
    def _environment(self) -> list[object]:
        compiler = find_compiler()
        programs = self._contents.of_all([compiler[0], self.torch.version_file])
        return [compiler, programs, str(python_include()), *map(os.environ.get, _VARIABLES)]

    @cached_property
    def _steps(self) -> "BuildSteps":
        from torchbindgen.build.steps import BuildSteps  # a run with nothing to do needs none of it

        return BuildSteps(
            generated=self.sources / "cpp",
            extension=self.folder / self.extension.name,
            torch=self.torch,
            cache=self.cache,
            debug=self.debug,
            cuda_obstacle=lambda: cuda.obstacle(self.torch, self._no_cuda),
            environment=self._environment,
            contents=self._contents,
        )

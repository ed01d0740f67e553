"""All that `parse` and `generate` would write, worked out in memory."""

from collections import Counter
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Thread

from torchbindgen.build.toolchain import Torch
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.override import Overrides
from torchbindgen.model.spec import Class
from torchbindgen.model.twin import Twins
from torchbindgen.pipeline import parsing, project_files
from torchbindgen.pipeline.generating import Generated, fitted_request, generate
from torchbindgen.pipeline.linking import Exclusions
from torchbindgen.pipeline.reading import HeaderReader
from torchbindgen.pipeline.settings import SHIPPED_SPECS, Settings
from torchbindgen.pipeline.stamp import Summary
from torchbindgen.plan.ir.request import PlanRequest
from torchbindgen.readers.headers import Declarations
from torchbindgen.readers.headers.cache import torch_identity
from torchbindgen.readers.twins import read_twins


class Draft:
    """Hands each stage its part of the settings. A run writes the result; `check` compares it."""

    def __init__(self, settings: Settings, torch: Torch, cache: Path, parses: bool) -> None:
        self.reader = HeaderReader(torch, cache)
        self._settings = settings
        self._torch = torch
        self._twins = _twins_in_background(torch, cache)
        self._parses = parses

    @cached_property
    def package_specs(self) -> parsing.PackageSpecs:
        settings, folder = self._settings, self._settings.spec_folder
        # Without parsing, only the flags count, and only for a package that has no manifest.
        inputs = settings if self._parses else replace(settings, headers=(), sources=(), exclude=())
        files, warnings = project_files.from_inputs(inputs, self._torch.standard)
        if not self._parses:
            return parsing.stored_specs(folder, files, must_exist=bool(settings.specs))
        if not settings.has_inputs:
            files = parsing.recorded_files(folder, files)
        parsed = parsing.parse(settings, files, self._overrides.instantiate, folder, self.reader)
        return replace(parsed, warnings=(*warnings, *parsed.warnings))

    @cached_property
    def declared(self) -> Declarations:
        stored = self.package_specs
        return self.reader.read(stored.files, stored.specs, self._overrides.instantiate)

    @property
    def warnings(self) -> list[str]:
        return [*self.package_specs.warnings, *parsing.left_out_headers(self.declared)]

    def generate(self, exclusions: Exclusions, unlinked: Collection[str] = ()) -> Generated:
        request, folder = self._request, self._settings.source_folder
        files = replace(self.package_specs.files, includes=self.declared.includes)
        return generate(request, files, self._torch.version, folder, exclusions, unlinked)

    def summary(self, generated: Generated) -> Summary:
        outcomes = generated.plan.outcomes
        skipped = [outcome for outcome in outcomes if outcome.status == "skipped"]
        foreign = self._third_party_types()
        own = [o for o in skipped if o.is_own and o.subject.entity not in foreign]
        counts = Counter[str](outcome.status for outcome in outcomes)
        counts["skipped"] = len(own if self.package_specs.files.bound else skipped)
        if left_out := parsing.left_out_headers(self.declared):
            counts["left out"] = len(left_out)
        hidden = self._hidden_fields()
        shown = [
            o
            for o in own
            if (o.subject.declarer or o.subject.entity, o.subject.member) not in hidden
            and o.member not in generated.advice.summarised
        ]
        crowded = [
            f"{len(each.members)} members in {each.header}: if that is another project's library, "
            f"use --exclude {each.pattern}"
            for each in generated.advice.crowded
        ]
        return Summary(
            counts=dict(counts),
            skipped=crowded + [f"{outcome.member}: {outcome.detail}" for outcome in shown],
            warnings=[*self.warnings, *self.unused_overrides(generated)],
        )

    def _hidden_fields(self) -> set[tuple[CppType, str]]:
        """No caller misses these. The report has them, since they bear on copies and pickles."""
        classes = (spec for spec in self._request.specs if isinstance(spec, Class))
        return {(c.cpp, f.name) for c in classes for f in c.fields if f.access != "public"}

    def _third_party_types(self) -> set[CppType]:
        """Those that are bound only because the user's declarations name them."""
        files, specs = self.package_specs.files, self._request.specs
        return {s.cpp for s in specs if s.header and not s.page and files.is_third_party(s.header)}

    def unused_overrides(self, generated: Generated) -> list[str]:
        """A package need not use those that come with torchbindgen."""
        is_shipped = parsing.is_shipped_folder(self._settings.spec_folder)
        return [
            f"{place}: {cause}"
            for place, cause in generated.plan.unmatched
            if is_shipped or not place.startswith(str(SHIPPED_SPECS))
        ]

    @cached_property
    def _request(self) -> PlanRequest:
        declared = self.declared
        request = PlanRequest(
            package=self._settings.package,
            specs=tuple(self.package_specs.specs),
            overrides=self._overrides,
            twins=self._twins.result(),
            emit=self._settings.emit,
            only=self._settings.only,
            class_effects=declared.class_effects,
            left_out=tuple(
                (project_files.relative(each.subject, self._settings.source_folder), each.reason)
                for each in declared.left_out
                if isinstance(each.subject, Path)
            ),
        )
        return fitted_request(request, declared, self.reader)

    @cached_property
    def _overrides(self) -> Overrides:
        return parsing.package_overrides(self._settings.spec_folder)


def _twins_in_background(torch: Torch, cache: Path) -> Future[Twins]:
    """Reading the twins may import torch, so it runs while the headers are read."""
    twins: Future[Twins] = Future()

    def read() -> None:
        try:
            twins.set_result(read_twins(torch_identity(torch.frontend), cache))
        except Exception as error:
            twins.set_exception(error)

    Thread(target=read, daemon=True).start()  # an executor's thread would hold up Ctrl-C
    return twins

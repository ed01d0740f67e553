"""What the stages of one run share: its settings, torch, overrides and headers."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from torchbindgen.build.toolchain import find_torch, parser_flags
from torchbindgen.errors import UserError
from torchbindgen.model.override import Overrides
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.spec import Class, Spec
from torchbindgen.model.spelling import respell
from torchbindgen.model.store import load_overrides
from torchbindgen.model.twin import Twins
from torchbindgen.pipeline.settings import SHIPPED_SPECS, Settings
from torchbindgen.plan.names import is_libtorch
from torchbindgen.readers.headers import Declarations, HeaderRequest, read_headers
from torchbindgen.readers.headers.cache import torch_identity
from torchbindgen.readers.twins import read_twins

# Always read together, so that every run finds them in one cache entry.
FRONTEND = ("torch::nn", "torch::optim")


def is_within(namespace: str, scopes: Sequence[str]) -> bool:
    return any(f"{namespace}::".startswith(f"{scope}::") for scope in scopes)


class Context:
    def __init__(self, settings: Settings, cache: Path | None = None) -> None:
        self.settings = settings
        self.cache = cache or settings.cache_folder
        self.torch = find_torch()

    @cached_property
    def overrides(self) -> Overrides:
        """Those for libtorch's classes come with torchbindgen, and apply to every package."""
        own = [] if self.is_shipped else [self.settings.spec_folder]
        return load_overrides(SHIPPED_SPECS, *own)

    @cached_property
    def twins(self) -> Future[Twins]:
        """Read in the background from the first mention on, as that may have to import torch."""
        identity = torch_identity(self.torch.frontend)
        return ThreadPoolExecutor(max_workers=1).submit(read_twins, identity, self.cache)

    @property
    def is_shipped(self) -> bool:
        return self.settings.spec_folder.resolve() == SHIPPED_SPECS.resolve()

    def declarations(self, files: ProjectFiles, specs: Sequence[Spec] = ()) -> Declarations:
        """What the headers say of the package's own C++, and of these specs."""
        documented = [spec for spec in specs if spec.page]
        scopes = {spec.cpp.namespace for spec in documented if is_libtorch(spec.cpp)}
        namespaces = sorted(s for s in scopes if not is_within(s, FRONTEND) and s != "torch")
        named = [
            (spec.name, spec.cpp)
            for spec in documented
            if isinstance(spec, Class) and spec.cpp.args and not is_libtorch(spec.cpp)
            if not spec.base_only and not spec.vanished
        ]
        for name in self.overrides.instantiate:
            if not name.isidentifier():
                cause = f"under `instantiate`, {name!r} is not a name that Python allows"
                raise UserError(cause, self.settings.spec_folder / "overrides")
        wanted = [(name, respell(cpp)) for name, cpp in self.overrides.instantiate.items()]
        request = HeaderRequest(
            flags=(*parser_flags(self.torch), *files.preprocessor_flags),
            frontend=self.torch.frontend,
            namespaces=(*FRONTEND, *namespaces) if scopes or not files.headers else (),
            headers=files.headers,
            sources=files.sources,
            instantiate=(*wanted, *named) if files.headers else tuple(wanted),
        )
        return read_headers(request, self.cache)

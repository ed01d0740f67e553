"""libtorch's containers, with the protocols of their torch.nn twins."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.compiler import is_dynamo_compiling

from ..calls.diversion import is_watched_globally
from ..calls.link import ModuleLink
from ..calls.preparation import is_plain
from ..core.classes import Capsule
from ..core.links import Shortcut
from ..core.native import is_bound, is_generated, link_of, native, shared
from ..core.origins import ByConstructor
from ..tracing.compiling import outside_graphs
from .module import Module


class _Container(Module):
    def _cpp_construct(self, twin: type[nn.Module], *contents: object) -> None:
        """Moves what the twin's constructor collects into a new C++ container."""
        self._cpp_refuse_second_init()
        twin.__init__(self, *contents)
        parameters, children = self._parameters, self._modules
        cls = self._cpp_generated()
        new_container = cls._cpp_class.new_container
        assert new_container is not None
        ModuleLink(self, new_container()).note_origin(ByConstructor("constructor", cls, (), {}))
        self._parameters, self._modules = parameters, children

    def __getattr__(self, name: str) -> Any:
        link = vars(self).get("_cpp")
        if link and link.is_container and name.isdigit() and not is_dynamo_compiling():
            link.refresh_names()
            if name not in self._modules:  # add_module asks this of each new name
                raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return super().__getattr__(name)

    @classmethod
    def _cpp_generated(cls) -> type[Module]:
        return next(filter(is_generated, cls.__mro__))


class Sequential(_Container, nn.Sequential):
    _cpp_class = Module._cpp_class

    def __init__(self, *modules: nn.Module | OrderedDict[str, Any]) -> None:
        self._cpp_construct(nn.Sequential, *modules)

    def forward(self, input: Any, *others: Any) -> Any:
        if not others and isinstance(input, Tensor) and not is_dynamo_compiling():
            link = self._cpp
            if link.chain.epoch != shared.epoch:
                outside_graphs(self._cpp_set_chain)
            if link.chain.is_set and not is_watched_globally():
                return link.call(native.run_chain, input)
        for module in self:
            input, others = module(input, *others), ()
        return input

    def _cpp_shortcut(self) -> Shortcut | None:
        self._cpp_set_chain()
        is_fast = self._cpp.chain.is_set and is_plain(self)
        return Shortcut(Sequential.forward, native.run_chain, arity=1) if is_fast else None

    def _cpp_set_chain(self) -> None:
        self._cpp.set_chain(shared.epoch, self._cpp_steps())

    def _cpp_steps(self) -> list[Capsule] | None:
        """What C++ can run from end to end, or None if a step needs Python."""
        steps: list[Capsule] = []
        for module in self:
            if not is_bound(module):
                return None
            link = module._cpp
            if not is_plain(module):
                return None
            if native.has_direct_forward(link.capsule):
                steps.append(link.capsule)
            elif is_generated(type(module)) and hasattr(module, "_cpp_steps"):
                nested = Sequential._cpp_steps(module)  # type: ignore[arg-type]
                if nested is None:
                    return None
                steps += nested
            else:
                return None
        return steps

    def _cpp_pulled(self) -> None:
        # The forward of a bound base is not the one that C++ calls here.
        for name in self._cpp.children.from_cpp & self._modules.keys():
            link = link_of(self._modules[name])
            if link and not native.is_bound_exactly(link.capsule):
                object.__setattr__(self._modules[name], "__class__", Module)

    def insert(self, index: int, module: nn.Module) -> Self:
        if isinstance(module, nn.Module):
            self._cpp.children.check(str(index), module)  # before torch moves the others along
        return super().insert(index, module)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._cpp_generated()(OrderedDict(list(self._modules.items())[index]))
        return super().__getitem__(index)

    def __add__(self, other: nn.Sequential) -> Any:
        return self._cpp_generated()(*super().__add__(other))

    def __mul__(self, times: int) -> Any:
        return self._cpp_generated()(*super().__mul__(times))

    def __iadd__(self, other: nn.Sequential) -> Self:
        return super().__iadd__(other)

    def __imul__(self, times: int) -> Self:
        return super().__imul__(times)


class ModuleList(_Container, nn.ModuleList):
    def __init__(self, modules: Iterable[nn.Module] | None = None) -> None:
        self._cpp_construct(nn.ModuleList, modules)

    def insert(self, index: int, module: nn.Module) -> None:
        self._cpp.children.check(str(index), module)  # before torch moves the others along
        super().insert(index, module)

    def __add__(self, other: Iterable[nn.Module]) -> Any:
        return self._cpp_generated()(super().__add__(other))

    def __iadd__(self, other: Iterable[nn.Module]) -> Self:
        return super().__iadd__(other)


class ModuleDict(_Container, nn.ModuleDict):
    def __init__(self, modules: Mapping[str, nn.Module] | None = None) -> None:
        self._cpp_construct(nn.ModuleDict, modules)


class ParameterList(_Container, nn.ParameterList):
    def __init__(self, values: Iterable[torch.Tensor] | None = None) -> None:
        self._cpp_construct(nn.ParameterList, values)

    def _cpp_pulled(self) -> None:
        self._size = max(vars(self).get("_size", 0), len(self._parameters))


class ParameterDict(_Container, nn.ParameterDict):
    def __init__(self, parameters: Any = None) -> None:
        self._cpp_construct(nn.ParameterDict, parameters)

    def copy(self) -> Any:
        return self._cpp_generated()(OrderedDict(self.items()))

    def _cpp_pulled(self) -> None:
        known = [key for key in vars(self).get("_keys", ()) if hasattr(self, key)]
        self._keys = dict.fromkeys([*known, *self._parameters])

"""The base of every bound module."""

import copy
import functools
import textwrap
from collections.abc import Callable
from typing import Any, ClassVar, Self

import torch
from torch.compiler import is_dynamo_compiling
from torch.nn.utils.parametrize import type_before_parametrizations

from . import attributes, compiling, copies, tracing
from .link import ComparingLink, Link
from .native import native, shared, touch
from .overloads import FirstSignature
from .review import GLOBAL_HOOKS, note_global_hooks

_Base = torch.nn.Module
_UNPATCHED_CALL = _Base.__call__
_FORWARD, _FORWARD_PRE, _BACKWARD, _BACKWARD_PRE = GLOBAL_HOOKS
_try_shortcut = native.try_shortcut
native.set_surroundings(vars(shared), GLOBAL_HOOKS, _Base, _UNPATCHED_CALL)


def _announced(register: Callable[..., Any]) -> Any:
    @functools.wraps(register)
    def announce(*args: Any, **kwargs: Any) -> Any:
        touch()
        return register(*args, **kwargs)

    return announce


class Module(torch.nn.Module):
    """A torch.nn.Module that C++ computes. A child of a class that is not bound is just this."""

    __signature__ = FirstSignature()
    _cpp: Link
    # Generated classes set what applies to them.
    _cpp_name: ClassVar[str] = ""  # which also tells them from their Python subclasses
    _cpp_attributes: ClassVar[dict[str, str]] = {}  # the fields behind each: "options.bias ..."
    _cpp_constants: ClassVar[tuple[str, ...]] = ()  # the attributes that cannot be set
    _cpp_state_order: ClassVar[tuple[str, ...]] = ()
    _cpp_equal_is_shortcut: ClassVar[bool] = False
    _cpp_blank: ClassVar[tuple[str, ...] | None] = None  # fields that a constructor takes
    _cpp_opaque: ClassVar[tuple[str, ...]] = ()  # fields that Python cannot read, nor copy
    _cpp_train: ClassVar[Callable[[Any, bool], None] | None] = None  # C++'s own override
    _cpp_is_container: ClassVar[bool] = False
    _cpp_only_holds: ClassVar[bool] = False  # nothing calls it, so its hooks cannot be missed
    # The native that is all there is to forward, and how many arguments that takes.
    _cpp_forward: ClassVar[tuple[Callable[..., Any], int] | None] = None
    _cpp_shortcut: ClassVar[tuple[Any, ...] | None] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if forward := vars(cls).get("_cpp_forward"):
            # With forward as it is now, so that a patch or an override is never passed over.
            cls._cpp_shortcut = (vars(cls)["forward"], *forward)

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"{type(self).__name__} is abstract, or has no constructor that is bound")

    def _cpp_adopt(self, capsule: object) -> None:
        self._cpp_refuse_second_init()
        _Base.__init__(self)
        (ComparingLink if self._cpp_equal_is_shortcut else Link)(self, capsule).pull()

    def _cpp_refuse_second_init(self) -> None:
        if "_cpp" in vars(self):
            raise RuntimeError(
                f"{type(self).__name__}.__init__ has run already, and C++ may hold what it made"
            )

    def _cpp_place(self, device: Any, dtype: torch.dtype | None) -> None:
        device = torch.get_default_device() if device is None else torch.device(device)
        # A copy gets its tensors afterwards, maybe on a machine that lacks the device.
        if "_cpp_replaying" not in vars(self) and (device.type != "cpu" or dtype is not None):
            self.to(device=device, dtype=dtype)

    def _cpp_pulled(self) -> None:
        """Runs after C++ has changed the module."""

    def _cpp_needs_python(self) -> bool:
        """Whether the generated forward would now do more than call C++."""
        return False

    def _cpp_find_shortcut(self) -> tuple[Any, ...] | None:
        """What the runtime's shortcut.cpp needs to make a call without Python, if it can."""
        if self._cpp_shortcut is None or self._cpp_equal_is_shortcut or self._cpp_needs_python():
            return None
        # No forward of libtorch's own assigns to a member, so there is nothing to look for after.
        types = (native.type_name(link.capsule) for link in self._cpp.tree())
        may_rebind = not all(name.startswith("torch::nn::") for name in types)
        return (*self._cpp_shortcut, self._cpp.capsule, may_rebind)

    def _cpp_refuse_state(self, computes: bool) -> None:
        """Raises if Python has set options or tensors that C++ would crash on."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return self._call_impl(*args, **kwargs)  # type: ignore[no-untyped-call]
        if not kwargs:
            try:
                result = _try_shortcut(self, args)
            except Exception as error:
                tracing.explain(error)
                self._cpp.pull_tree()
                raise
            if result is not NotImplemented:
                return result
        own = self.__dict__
        if (
            "_cpp" in own
            and not (own["_forward_hooks"] or own["_forward_pre_hooks"])
            and not (own["_backward_hooks"] or own["_backward_pre_hooks"])
            and not (_FORWARD or _FORWARD_PRE or _BACKWARD or _BACKWARD_PRE)
            and not shared.hooked_globally
            and "_compiled_call_impl" not in own
            and _Base.__call__ is _UNPATCHED_CALL  # as torch.fx and torch.export patch it
        ):
            return self.forward(*args, **kwargs)
        self._cpp  # noqa: B018 - finishes a copy, or says that __init__ never ran
        note_global_hooks()
        return _Base.__call__(self, *args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs:
            raise TypeError(f"{native.type_name(self._cpp.capsule)} has no bound forward()")
        return self._cpp.call(native.forward_typed, args)

    register_forward_hook = _announced(_Base.register_forward_hook)
    register_forward_pre_hook = _announced(_Base.register_forward_pre_hook)
    register_backward_hook = _announced(_Base.register_backward_hook)
    register_full_backward_hook = _announced(_Base.register_full_backward_hook)
    register_full_backward_pre_hook = _announced(_Base.register_full_backward_pre_hook)

    def __getattr__(self, name: str) -> Any:
        if name in ("_cpp", "_modules"):  # the latter is missing only if __init__ never ran
            return copies.finish(self)
        try:
            return super().__getattr__(name)
        except AttributeError:
            if not attributes.is_field(self, name):
                raise
        if is_dynamo_compiling():
            return compiling.read(self, name, attributes.read)
        return compiling.outside_graphs(attributes.read, self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not attributes.write(self, name, value):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._cpp_attributes})  # type: ignore[no-untyped-call]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self._cpp_train is not None:
            self._cpp_train(mode)
        return self

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        for name in self._cpp.tensors.pinned & self._buffers.keys():
            buffer: Any = self._buffers[name]
            buffer.data = fn(buffer)  # in place, as torch converts parameters
        with self._cpp.tensors.swappable():
            return super()._apply(fn, recurse)  # type: ignore[no-untyped-call]

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        with self._cpp.tensors.swappable():
            super()._load_from_state_dict(*args, **kwargs)

    def _replicate_for_data_parallel(self) -> Self:
        raise RuntimeError(
            "DataParallel's replicas would share one C++ module. Use DistributedDataParallel."
        )

    def __prepare_scriptable__(self) -> Self:
        raise RuntimeError(
            "torch.jit.script compiles Python, and this forward is C++. Use torch.jit.trace or "
            "torch.export."
        )

    def __repr__(self) -> str:
        text: str = native.pretty_print(self._cpp.capsule)
        lines = "".join(f"({name}): {child!r}\n" for name, child in self._modules.items())
        return f"{text}(\n{textwrap.indent(lines, '  ')})" if lines else text

    def __getstate__(self) -> dict[str, Any]:
        return copies.state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        copies.restore(self, state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Without this, parametrize installs a version that would share the C++ module.
        is_outermost = not memo
        duplicate = memo[id(self)] = type(self).__new__(type(self))
        unparametrized: Any = type_before_parametrizations(self)
        duplicate.__setstate__(copy.deepcopy(unparametrized.__getstate__(self), memo))
        if is_outermost:
            duplicate._cpp  # noqa: B018 - no parent will finish it
        return duplicate

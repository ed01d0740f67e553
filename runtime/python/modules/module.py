"""The base of every bound module."""

import copy
import functools
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar

import torch
from torch.compiler import is_dynamo_compiling
from torch.nn.utils.parametrize import type_before_parametrizations

from ..calls import attributes, diversion, virtuals
from ..calls.diversion import UNPATCHED_CALL
from ..calls.explanations import explain
from ..calls.link import ComparingLink, ModuleLink
from ..calls.preparation import is_plain
from ..core.classes import Capsule, ClassInfo
from ..core.links import BoundModule, Shortcut
from ..core.native import is_replaying, native, shared
from ..core.overloads import FirstSignature
from ..core.torch_private import GLOBAL_HOOKS
from ..storage import copies
from ..tracing import compiling

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Base = torch.nn.Module
_FORWARD, _FORWARD_PRE, _BACKWARD, _BACKWARD_PRE = GLOBAL_HOOKS
_changed = native.changed
native.set_up_fast_path(vars(shared), GLOBAL_HOOKS, _Base, UNPATCHED_CALL)


def _announced(
    register: Callable[Concatenate[BoundModule, _P], _T],
) -> Callable[Concatenate[BoundModule, _P], _T]:
    @functools.wraps(register)
    def announce(self: BoundModule, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        handle = register(self, *args, **kwargs)
        diversion.mark(self)
        return handle

    return announce


class Module(BoundModule):
    """A torch.nn.Module that C++ computes. A child of a class that is not bound is just this."""

    __signature__ = FirstSignature()
    _cpp: ModuleLink
    _cpp_class: ClassVar[ClassInfo] = ClassInfo(name="")
    # As it was generated, so that the fast path never passes over a patch or an override.
    _cpp_generated_forward: ClassVar[object] = None

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        cls._cpp_class.check_subclass(cls)
        if "_cpp_class" in vars(cls):
            cls._cpp_generated_forward = cls.forward
        if cls.__call__ is Module.__call__:
            native.speed_up_calls(cls)

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"{type(self).__name__} is abstract, or has no constructor that is bound")

    def _cpp_adopt(self, capsule: Capsule) -> None:
        self._cpp_refuse_second_init()
        _Base.__init__(self)
        self._cpp_link_class(capsule)(self, capsule).pull()

    def _cpp_link_class(self, capsule: Capsule) -> type[ModuleLink]:
        return ComparingLink if self._cpp_class.equal_is_shortcut else ModuleLink

    def _cpp_refuse_second_init(self) -> None:
        if "_cpp" in vars(self):
            raise RuntimeError(
                f"{type(self).__name__}.__init__ has run already, and C++ may hold what it made"
            )

    def _cpp_shortcut(self) -> Shortcut | None:
        fast_path = self._cpp_class.fast_path
        if fast_path is None or not is_plain(self):
            return None
        return Shortcut(type(self)._cpp_generated_forward, fast_path.function, fast_path.arity)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return self._call_impl(*args, **kwargs)  # type: ignore[no-untyped-call]
        try:
            own = self.__dict__
            if (
                "_cpp" in own
                and not (own["_forward_hooks"] or own["_forward_pre_hooks"])
                and not (own["_backward_hooks"] or own["_backward_pre_hooks"])
                and not (_FORWARD or _FORWARD_PRE or _BACKWARD or _BACKWARD_PRE)
                and not shared.hooked_globally
                and "_compiled_call_impl" not in own
                and _Base.__call__ is UNPATCHED_CALL
            ):
                own["_cpp"].calls += 1  # `count_call`, without the cost of a frame
                return self.forward(*args, **kwargs)
            self._cpp.count_call()  # this also finishes a copy, or says that __init__ never ran
            diversion.note_global_hooks()
            return self._cpp_call_with_hooks(args, kwargs)
        except Exception as error:
            explain(self, error, args, kwargs)
            raise

    def _cpp_failed(self, error: BaseException, args: tuple[object, ...]) -> None:
        """Runs when the fast path has raised."""
        if isinstance(error, Exception):
            self._cpp.explain(error)
            explain(self, error, args, {})
        self._cpp.pull_tree()

    def _cpp_call_with_hooks(self, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        return _Base.__call__(self, *args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs:
            raise TypeError(f"{self._cpp.type_name} has no bound forward()")
        return self._cpp.call(_call_unbound, args)

    register_forward_hook = _announced(_Base.register_forward_hook)
    register_forward_pre_hook = _announced(_Base.register_forward_pre_hook)
    register_backward_hook = _announced(_Base.register_backward_hook)
    register_full_backward_hook = _announced(_Base.register_full_backward_hook)
    register_full_backward_pre_hook = _announced(_Base.register_full_backward_pre_hook)

    @property
    def training(self) -> bool:
        if "_cpp" not in self.__dict__:
            return bool(self.__dict__["training"])
        if not is_dynamo_compiling():
            self._cpp.show_mode()
        return self._cpp.shown_mode

    @training.setter
    def training(self, mode: bool) -> None:
        vars(self)["training"] = mode
        if "_cpp" in vars(self):
            native.set_training(self._cpp.capsule, bool(mode))
            self._cpp.show_mode()

    def __getattr__(self, name: str) -> Any:
        if name in ("_cpp", "_modules"):  # the latter is missing only if __init__ never ran
            return copies.finish(self)
        self._cpp_refresh()
        try:
            return super().__getattr__(name)
        except AttributeError:
            if not attributes.is_field(self, name):
                raise
        if is_dynamo_compiling():
            return compiling.read(self, name, attributes.read)
        return compiling.outside_graphs(attributes.read, self, name)

    def _cpp_refresh(self) -> None:
        """C++ may have changed it through another object, or in a call that is still running."""
        link = self.__dict__.get("_cpp")
        if not is_dynamo_compiling() and link is not None and _changed(link.capsule):
            compiling.outside_graphs(link.pull)

    def __setattr__(self, name: str, value: Any) -> None:
        if not attributes.write(self, name, value):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._cpp_class.attributes})  # type: ignore[no-untyped-call]

    def named_modules(self, *args: Any, **kwargs: Any) -> Iterator[tuple[str, torch.nn.Module]]:
        self._cpp_refresh()
        return super().named_modules(*args, **kwargs)  # type: ignore[no-any-return]

    def _save_to_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._cpp_refresh()
        super()._save_to_state_dict(*args, **kwargs)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._cpp_refresh()
        with self._cpp.tensors.swappable():
            super()._load_from_state_dict(*args, **kwargs)

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        virtuals.train(self, mode)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        virtuals.zero_grad(self, set_to_none)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        self._cpp.refresh()
        if not (recurse and virtuals.convert(self, fn)):
            with self._cpp.tensors.converting(fn):
                _Base._apply(self, fn, recurse)  # type: ignore[no-untyped-call]
        return self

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
        text = native.pretty_print(self._cpp.capsule)
        lines = "".join(f"({name}): {child!r}\n" for name, child in self._modules.items())
        return f"{text}(\n{textwrap.indent(lines, '  ')})" if lines else text

    def __getstate__(self) -> dict[str, object]:
        return copies.state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        copies.restore(self, state)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        # Without this, parametrize installs a version that would share the C++ module.
        is_outermost = not memo
        duplicate = memo[id(self)] = type(self).__new__(type(self))
        unparametrized: Any = type_before_parametrizations(self)
        duplicate.__setstate__(copy.deepcopy(unparametrized.__getstate__(self), memo))
        if is_outermost:
            duplicate._cpp  # noqa: B018 - no parent will finish it
        return duplicate


def place(
    module: Module, device: torch.device | str | int | None, dtype: torch.dtype | None
) -> None:
    """Honours the `device` and `dtype` arguments of torch's constructors."""
    device = torch.get_default_device() if device is None else torch.device(device)
    # A copy gets its tensors afterwards, maybe on a machine that lacks the device.
    if not is_replaying(module) and (device.type != "cpu" or dtype is not None):
        module.to(device=device, dtype=dtype)


def _call_unbound(capsule: Capsule, inputs: tuple[object, ...]) -> object:
    """The forward of a class that has no spec."""
    result = native.call_intercepted(capsule, inputs)
    return native.call_typed(capsule, inputs) if result is NotImplemented else result

"""What kernels use of torch's private Python. See also core/torch_private.py."""

import hashlib
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch._library import autograd, custom_ops, simple_registry, utils
from torch._subclasses.fake_tensor import UnsupportedOperatorException, is_fake
from torch.autograd import forward_ad
from torch.fx import Node
from torch.library import Library

from ..core.torch_private import OpOverload, fake_mode

_C: Any = torch._C
_Key = _C.DispatchKey
_TRACING_MODES = (
    _C._TorchDispatchModeKey.FAKE,
    _C._TorchDispatchModeKey.PROXY,
    _C._TorchDispatchModeKey.FUNCTIONAL,
)
Operation = Callable[..., object]
any_requires_grad: Callable[..., bool] = _C._any_requires_grad
any_result_aliases: Callable[..., bool] = _C._any_output_is_alias_to_input_or_output
shares_memory: Callable[[Tensor, Tensor], bool] = _C._is_alias_of
is_transforming: Callable[[], bool] = _C._are_functorch_transforms_active
below_autograd: Callable[[], AbstractContextManager[None]] = _C._AutoDispatchBelowAutograd
make_graph_break: Callable[[OpOverload], Exception] = UnsupportedOperatorException


class Definition(custom_ops.CustomOpDef):
    """An operator on which `register_autograd` and its like work as on a `custom_op`.

    They then replace one of its functions, and not a kernel of the dispatcher, at which torch would
    warn. It also replaces an earlier definition of its name. Its kernels are our own, and take
    fewer steps than a `custom_op`'s, which pays for the checks.
    """

    is_generated = True  # each package, and each version of one, has a class of its own
    _abstract_fn: Operation  # `set_defaults` gives it before any call

    @property
    def fake(self) -> Operation:
        return self._abstract_fn

    @property
    def backward(self) -> Operation | None:
        return self._backward_fn

    def __init__(
        self, qualname: str, schema: str, run: Operation, tags: Sequence[torch.Tag]
    ) -> None:
        namespace, _, name = qualname.partition("::")
        super().__init__(namespace, name, schema, run, list(tags))

    def _register_to_dispatcher(self, tags: object) -> None:
        self._lib.define(self._name + self._schema, tags=tags)  # type: ignore[no-untyped-call]
        self._opoverload = self.overload = defined_operator(self._qualname)
        add_fake(self._lib, self._qualname, lambda *args: self.fake(*args))
        self._lib.impl(self._name, self._init_fn, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
        self._lib.impl(self._name, self._autograd_kernel(), "Autograd", with_keyset=True)  # type: ignore[no-untyped-call]

    def _autograd_kernel(self) -> Operation:
        overload, run = self.overload, self._init_fn
        recording = autograd.make_autograd_impl(overload, self)
        written, _ = utils.mutated_args_kwargs(overload._schema)
        goes_to_backend: dict[int, bool] = {}

        def kernel(keys: Any, *args: object) -> object:
            if forward_ad._current_level >= 0 and any(map(has_tangent, tensors_in(args))):
                raise NotImplementedError(f"{overload} has no forward-mode derivative")
            for position in written:
                torch.autograd.graph.increment_version(tensors_in(args[position : position + 1]))
            if torch.is_grad_enabled() and any_requires_grad(*args):
                return recording(keys, *args)
            bits = keys.raw_repr()
            if bits not in goes_to_backend:
                rest = (keys & _C._after_ADInplaceOrView_keyset).remove(_Key.BackendSelect)
                goes_to_backend[bits] = rest.highestPriorityTypeId() in (_Key.CPU, _Key.CUDA)
            if goes_to_backend[bits] and not self._backend_fns:
                return run(*args)
            with below_autograd():
                return overload.redispatch(keys & _C._after_autograd_keyset, *args)

        return kernel

    @property
    def is_current(self) -> bool:
        return custom_ops.OPDEFS.get(self._qualname) is self

    def set_defaults(self, fake: Operation, backward: Operation, remember: Operation) -> None:
        self._abstract_fn, self._backward_fn, self._setup_context_fn = fake, backward, remember

    def inherit(self, earlier: "Definition") -> None:
        """Takes over what was registered on an earlier definition of the same code."""
        self.set_defaults(earlier.fake, earlier.backward, earlier._setup_context_fn)  # type: ignore[arg-type]
        self.register_vmap(earlier._vmap_fn)

    def keep_in_order(self) -> None:
        keep_in_order(self._lib, self._qualname)


def keep_in_order(library: Library, qualname: str) -> None:
    """Compilers then neither merge, drop nor reorder its calls. Not so if it writes."""
    from torch._higher_order_ops import effects

    handle = effects._register_effectful_op(defined_operator(qualname), effects._EffectType.ORDERED)
    if handle is not None:  # torch 2.9 gives none
        library._registration_handles.append(handle)


def keep_dispatcher_entry(library: Library, qualname: str) -> None:
    """Graphs point into the entry, which would be freed when its last registration goes."""
    key = "FuncTorchVmapMode"  # whose fallback is to fall through anyway
    if not has_kernel(qualname, key):
        library.impl(qualname, torch.library.fallthrough_kernel, key)  # type: ignore[no-untyped-call]


def find_operator(qualname: str) -> OpOverload | None:
    """The overload of this name, such as `ns::name.overload`, or None."""
    name, _, overload = qualname.partition(".")
    schemas = _C._jit_get_schemas_for_operator(name)
    is_defined = any(schema.overload_name == overload for schema in schemas)
    return utils.lookup_op(qualname) if is_defined else None


def defined_operator(qualname: str) -> OpOverload:
    overload = find_operator(qualname)
    assert overload is not None
    return overload


def is_generated(qualname: str) -> bool:
    return hasattr(custom_ops.OPDEFS.get(qualname), "is_generated")


def added_operators() -> Iterator[tuple[str, str]]:
    """The name of each that is not compiled into torch, and the file that defines it."""

    def file_of(qualname: str) -> str:
        place = re.search(r"^debug: registered at (.*):\d+$", _C._dispatch_dump(qualname), re.M)
        return place[1] if place else ""

    checkout = file_of("aten::relu").partition("build/aten/")[0]  # where torch was compiled
    for qualname in _C._dispatch_get_all_op_names():
        if not qualname.startswith("aten::"):
            file = file_of(qualname)
            if not (checkout and file.startswith(checkout)):
                yield qualname, file


def schema_of(overload: OpOverload) -> torch.FunctionSchema:
    return overload._schema


def has_kernel(qualname: str, key: str) -> bool:
    return bool(_C._dispatch_has_kernel_for_dispatch_key(qualname, key))


def add_fake(library: Library, qualname: str, fake: Operation) -> None:
    """Registers a fake kernel. `register_fake` would search all modules for its caller's."""
    holder = simple_registry.singleton.find(qualname).fake_impl
    library._registration_handles.append(holder.register(fake, "torchbindgen", library))


def fake_of(qualname: str) -> Operation | None:
    kernel = simple_registry.singleton.find(qualname).fake_impl.kernel
    return None if kernel is None else kernel.func


def surround_backends(library: Library, qualname: str, around: Operation) -> None:
    """Makes each call on real tensors `around(kernel, args, kwargs)`."""

    def surround(key: str) -> None:
        original = torch.library.get_kernel(qualname, key)

        def kernel(keys: torch.DispatchKeySet, *args: object, **kwargs: object) -> object:
            return around(lambda: original.call_boxed(keys, *args, **kwargs), args, kwargs)

        with warnings.catch_warnings(action="ignore"):  # that it overrides a kernel
            library.impl(qualname, kernel, key, with_keyset=True)  # type: ignore[no-untyped-call]

    for key in ("CPU", "CUDA"):
        if _C._dispatch_has_computed_kernel_for_dispatch_key(qualname, key):
            surround(key)


def tensors_in(values: Sequence[object]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


def has_tangent(tensor: Tensor) -> bool:
    if forward_ad._current_level < 0:
        return False
    return forward_ad.unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]


def lacks_values(tensor: Tensor) -> bool:
    return tensor.is_meta or is_fake(tensor)


def is_wrapped(tensor: Tensor) -> bool:
    """Whether it stands for other tensors, as a batched one does, and has no memory of its own."""
    has_dispatch = _C._dispatch_keys(tensor).has(_Key.Python)
    return bool(has_dispatch or _C._functorch.is_functorch_wrapped_tensor(tensor))


def is_tracing() -> bool:
    if _C._get_tracing_state() or _C._dispatch_tls_is_dispatch_key_included(_Key.PreDispatch):
        return True
    return any(_C._get_dispatch_mode(key) is not None for key in _TRACING_MODES)


def has_dispatch_mode() -> bool:
    return bool(_C._len_torch_dispatch_stack())


def is_autocast_for(qualname: str) -> bool:
    """Whether autocast is on, and the operator has a rule for it."""
    return any(
        torch.is_autocast_enabled(device) and has_kernel(qualname, f"Autocast{device.upper()}")
        for device in ("cpu", "cuda")
    )


def is_faking() -> bool:
    return fake_mode() is not None


def version(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def inline_only(function: Operation) -> None:
    """Dynamo then traces it as a part of its callers, and never as a frame of its own."""
    from torch._dynamo.eval_frame import skip_code

    skip_code(function.__code__)


def sign_graph(text: str) -> None:
    """Inductor's cache knows a graph by its code, and would serve one made with older facts."""
    is_compiling = torch._guards.TracingContext.try_get() and not torch.compiler.is_exporting()
    if is_compiling and _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY):
        torch.ops.aten._assert_scalar.default(True, hashlib.sha256(text.encode()).hexdigest()[:16])


def dynamo_node() -> Node | None:
    """The node for which Dynamo is working out an example value, if any."""
    from torch._dynamo.utils import get_current_node

    return get_current_node()


def reaches_output(node: Node) -> bool:
    """Whether the values of a node of Dynamo's count, and not just their sizes."""
    pending, seen = [node], set()
    while pending:
        for user in pending.pop().users:
            if user.op == "output":
                return True
            if user not in seen and tensors_in([user.meta.get("example_value")]):
                seen.add(user)
                pending.append(user)
    return False

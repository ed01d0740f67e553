"""Gives libtorch's optimizers the protocol of torch.optim, so that its tools work on them too.

`param_groups` goes to C++ before each call, and comes back after it. So does `state`, but only once
it has been asked for, since that costs time for each parameter.

C++ may keep an optimizer that it has made or been given, and step it in any call. From then on, an
option goes to C++ when it is set, and `param_groups` and `state` come back whenever they are read.
"""

import copy
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeGuard, TypeVar
from weakref import ref

import torch
from torch import Tensor

from ..core.classes import Capsule
from ..core.diagnostics import accept_only
from ..core.native import find_class, native
from ..core.walking import is_callable, is_same, leaves
from ..values.pickling import checked_format
from ..values.structs import Struct, StructLink, required_origin

FORMAT = 2  # of `state_dict()`
# A group may hold any key, so these would be passed over without a word.
_LACKING = ("maximize", "differentiable", "decoupled_weight_decay")
_T = TypeVar("_T")
# The values in both are the user's, as in torch.optim.
Group: TypeAlias = dict[str, Any]
State: TypeAlias = dict[Tensor, dict[str, Any]]


class _OptimizerLink(StructLink):
    struct: "Optimizer"

    def call(self, function: Callable[..., _T], *args: object) -> _T:
        with self.struct._cpp_synchronized():
            return function(self.struct, *args)


class _LiveGroup(dict[str, Any]):
    def __init__(self, contents: Mapping[str, object], optimizer: "Optimizer") -> None:
        super().__init__(contents)
        self._optimizer = ref(optimizer)

    def __setitem__(self, name: str, value: object) -> None:
        self.update({name: value})

    def update(self, *args: object, **kwargs: object) -> None:
        optimizer = self._optimizer()
        if optimizer is None or not optimizer._cpp_is_lent:
            return super().update(*args, **kwargs)
        _pull_options(optimizer)
        super().update(*args, **kwargs)
        _push_groups(optimizer)

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class Optimizer(Struct, torch.optim.Optimizer):
    __repr__ = torch.optim.Optimizer.__repr__
    _cpp_class = Struct._cpp_class
    _cpp_shown_state: State | None = None  # what `state` has handed out
    _cpp_pulled_state: list[object] | None = None  # what that held when it came from C++
    _cpp_groups: list[Group]
    _cpp_is_lent = False

    @property
    def _cpp(self) -> StructLink:
        return _OptimizerLink(self)

    def _cpp_adopt(self, capsule: Capsule, values: Mapping[str, object] | None = None) -> None:
        super()._cpp_adopt(capsule, values)
        self._cpp_take_groups()

    def _cpp_wrapped(self) -> None:
        self._cpp_take_groups()
        self._cpp_lend()

    def _cpp_lend(self) -> None:
        push(self)
        self._cpp_is_lent = True
        pull(self)

    def _cpp_take_groups(self) -> None:
        if "_cpp_groups" not in vars(self):  # C++ has made the groups
            groups = [{"params": params} for params, _ in native.read_groups(self)]
            torch.optim.Optimizer.__init__(self, groups, {})
            pull(self)
        self.defaults = native.default_options(self)._cpp.items()
        for group in self.param_groups:
            group.update(self.defaults | group)
        push(self)
        pull(self)

    def _cpp_forget_shown_state(self) -> None:
        self._cpp_shown_state = None

    @contextmanager
    def _cpp_synchronized(self) -> Iterator[None]:
        push(self)
        try:
            yield
        finally:
            pull(self)

    @property
    def param_groups(self) -> list[Group]:
        if self._cpp_is_lent:
            _pull_options(self)
        return self._cpp_groups

    @param_groups.setter
    def param_groups(self, groups: list[Group]) -> None:
        self._cpp_groups = groups
        if self._cpp_is_lent:
            groups[:] = [_as_group(self, group) for group in groups]
            _push_groups(self)

    @property  # type: ignore[override]
    def state(self) -> State:
        if self._cpp_shown_state is None:
            self._cpp_shown_state = defaultdict(dict)
            _pull_state(self)
        elif self._cpp_is_lent and not _is_state_edited(self):
            _pull_state(self)
        return self._cpp_shown_state

    @state.setter
    def state(self, state: State) -> None:
        self._cpp_pulled_state = None
        self._cpp_shown_state = state if "defaults" in vars(self) and self.defaults else None

    def add_param_group(self, param_group: Group) -> None:
        _refuse_lacking(self, param_group)
        super().add_param_group(param_group)
        if self._cpp_is_lent:
            self._cpp_lend()

    def state_dict(self) -> dict[str, Any]:
        with _state_handed_out(self):
            return {"format": FORMAT, **super().state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes its own state, or that of the same optimizer in torch.optim."""
        if "archive" in checked_format(state_dict, FORMAT):  # format 1 has the bytes of torch::save
            load_archive(self, bytes(state_dict["archive"].tolist()))
            for group, saved in zip(self.param_groups, state_dict["param_groups"], strict=True):
                group.update(copy.deepcopy(saved))
            return
        with _state_handed_out(self), _unchanged_on_failure(self):
            super().load_state_dict(state_dict)
            for group in self.param_groups:
                group.update(self.defaults | group)
            _check_shapes(self)
            push(self)

    def __getstate__(self) -> dict[str, Any]:
        origin = required_origin(self)
        groups = [{"params": group["params"]} for group in self.param_groups]
        keywords = {name: value for name, value in origin.kwargs.items() if name != "params"}
        stored = (origin.cls, (groups, *origin.args[1:]), keywords)
        return {"origin": stored, "state": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "origin" in state:
            cls, args, kwargs = state["origin"]
            cls.__init__(self, *args, **kwargs)
            self.load_state_dict(state["state"])
        else:  # from torch's load_state_dict
            self.state, self.param_groups = state["state"], state["param_groups"]


def is_optimizer(value: object) -> TypeGuard[Optimizer]:
    """Whether it is one of any generated package. Each has its own `Optimizer`."""
    return hasattr(type(value), "_cpp_synchronized")


def make_groups(optimizer: Optimizer, params: Iterable[Any]) -> list[object]:
    """Lets torch check and group the parameters, then hands the groups to C++."""
    torch.optim.Optimizer.__init__(optimizer, params, {})
    if not any(isinstance(each, dict) for each in params):
        optimizer.param_groups = [_LiveGroup(group, optimizer) for group in optimizer.param_groups]
    group_class = find_class("optim.OptimizerParamGroup")
    return [group_class(group["params"]) for group in optimizer.param_groups]


def as_closure(optimizer: object, closure: object) -> object:
    """C++ wants the loss as a tensor; torch takes a number too."""
    if not is_callable(closure):
        return closure

    def loss() -> object:
        value = closure()
        return torch.tensor(value, dtype=torch.float64) if isinstance(value, float) else value

    return loss


def push(optimizer: Optimizer) -> None:
    known = {id(p) for params, _ in native.read_groups(optimizer) for p in params}
    if optimizer._cpp_is_lent:
        _pull_options(optimizer)
    _push_groups(optimizer)
    if optimizer._cpp_shown_state is not None and _is_state_edited(optimizer):
        _push_state(optimizer)
        known = {id(parameter) for parameter, state in optimizer._cpp_shown_state.items() if state}
    if new := [p for p in _parameters(optimizer) if id(p) not in known]:
        _start_state(optimizer, new)


def pull(optimizer: Optimizer) -> None:
    groups, own = native.read_groups(optimizer), optimizer._cpp_groups
    own[len(groups) :] = []
    own += [{"params": []} for _ in groups[len(own) :]]
    for index, (params, options) in enumerate(groups):
        own[index] = _as_group(optimizer, own[index])
        own[index]["params"][:] = params
        _take_options(own[index], options)
    if optimizer._cpp_shown_state is not None:
        _pull_state(optimizer)


def push_scheduled(scheduler: object) -> None:
    """A user's own scheduler has no `optimizer`, and needs none: its optimizer is lent to C++."""
    if optimizer := vars(scheduler).get("optimizer"):
        push(optimizer)


def pull_scheduled(scheduler: object) -> None:
    if optimizer := vars(scheduler).get("optimizer"):
        pull(optimizer)


def _as_group(optimizer: Optimizer, group: Group) -> Group:
    """A dict that the user gave stays the group for as long as it can, as in torch.optim."""
    return _LiveGroup(group, optimizer) if optimizer._cpp_is_lent and type(group) is dict else group


def _push_groups(optimizer: Optimizer) -> None:
    groups = []
    for group in optimizer._cpp_groups:
        _refuse_lacking(optimizer, group)
        options = native.default_options(optimizer)
        names = [name for name in options._cpp_class.values if name in group]
        options._cpp.update({name: _number(group[name]) for name in names})
        groups.append((group["params"], options))
    native.write_groups(optimizer, groups)


def _pull_options(optimizer: Optimizer) -> None:
    groups = native.read_groups(optimizer)
    for group, (_, options) in zip(optimizer._cpp_groups, groups, strict=False):
        _take_options(group, options)


def _take_options(group: Group, options: Struct) -> None:
    values = options._cpp.items().items()
    dict.update(group, {n: v for n, v in values if n not in group or _number(group[n]) != v})


def archive(optimizer: Optimizer) -> bytes:
    """What C++'s `torch::save` writes."""
    push(optimizer)
    for parameter in _parameters(optimizer):
        state = native.parameter_state(optimizer, parameter)
        if state is None:
            continue
        # LBFGS leaves unused scratch tensors undefined, which C++ then cannot write.
        for name, value in state._cpp.items().items():
            if isinstance(value, list) and any(item is None for item in value):
                getattr(state, name)([torch.zeros(()) if t is None else t for t in value])
                native.set_parameter_state(optimizer, parameter, state)
    stream = io.BytesIO()
    native.save_optimizer(optimizer, stream.write)
    return stream.getvalue()


def load_archive(optimizer: Optimizer, contents: bytes) -> None:
    push(optimizer)
    with _state_handed_out(optimizer), _unchanged_on_failure(optimizer):
        native.load_optimizer(optimizer, contents)
        pull(optimizer)
        _check_shapes(optimizer)


def _parameters(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer._cpp_groups for parameter in group["params"]]


def _number(value: object) -> object:
    return value.item() if isinstance(value, Tensor) else value


def _refuse_lacking(optimizer: Optimizer, group: object) -> None:
    if not isinstance(group, dict):  # torch refuses it
        return
    for name in _LACKING:
        if not group.get(name):
            continue
        if name != "decoupled_weight_decay" or not _may_be_adamw(optimizer):
            accept_only(type(optimizer).__name__, name, group[name], False)


def _may_be_adamw(optimizer: Optimizer) -> bool:
    if "_cpp_capsule" not in vars(optimizer):  # the first push checks the groups again
        return True
    return bool(native.default_options(optimizer)._cpp_class.name == "optim.AdamWOptions")


def _handed_out(optimizer: Optimizer) -> State:
    assert optimizer._cpp_shown_state is not None
    return optimizer._cpp_shown_state


def _pull_state(optimizer: Optimizer) -> None:
    entries = _handed_out(optimizer)
    for parameter in _parameters(optimizer):
        if (state := native.parameter_state(optimizer, parameter)) is None:
            entries.pop(parameter, None)
            continue
        entry = entries.setdefault(parameter, {})
        for name, value in state._cpp.items().items():
            if value is None:
                entry.pop(name, None)
            elif not isinstance(value, int) or _number(entry.get(name)) != value:
                entry[name] = value
    optimizer._cpp_pulled_state = _copy_of_state(optimizer)


def _copy_of_state(optimizer: Optimizer) -> list[object]:
    """The state as a flat list. Step counts are numbers, as Python may change them in place."""
    items = [(p, *item) for p, entry in _handed_out(optimizer).items() for item in entry.items()]
    return [
        leaf
        for parameter, name, value in items
        for leaf in (parameter, name, *leaves(_number(value) if name == "step" else value))
    ]


def _is_state_edited(optimizer: Optimizer) -> bool:
    now, before = _copy_of_state(optimizer), optimizer._cpp_pulled_state
    return before is None or len(now) != len(before) or not all(map(is_same, now, before))


def _push_state(optimizer: Optimizer) -> None:
    states = {p: _state_as_struct(optimizer, p, x) for p, x in _handed_out(optimizer).items() if x}
    native.clear_state(optimizer)
    for parameter, state in states.items():
        native.set_parameter_state(optimizer, parameter, state)


def _state_as_struct(optimizer: Optimizer, parameter: Tensor, entry: Mapping[str, Any]) -> Struct:
    cls: type[Struct] = type(native.parameter_state(optimizer, parameter))
    if not issubclass(cls, Struct):
        options = native.default_options(optimizer)._cpp_class.name
        cls = find_class(options.removesuffix("Options") + "ParamState")
    state = cls()
    for name, blank in state._cpp.items().items():
        if name in entry:  # torch.optim counts steps in a tensor of floats
            value = type(blank)(entry[name]) if isinstance(blank, int | float) else entry[name]
            state._cpp.update({name: value})
    return state


def _start_state(optimizer: Optimizer, parameters: list[Tensor]) -> None:
    """Adagrad makes its state only when it is constructed, and fails without it."""
    origin = optimizer._cpp_origin
    if origin is not None and origin.cls._cpp_class.name.startswith("optim."):
        fresh = origin.cls(parameters, native.default_options(optimizer))
        for parameter in parameters:
            if (state := native.parameter_state(fresh, parameter)) is not None:
                native.set_parameter_state(optimizer, parameter, state)


@contextmanager
def _state_handed_out(optimizer: Optimizer) -> Iterator[None]:
    """Takes it back afterwards, so that a checkpoint does not slow the steps that follow."""
    was_asked_for = optimizer._cpp_shown_state is not None
    optimizer.state  # noqa: B018
    try:
        yield
    finally:
        if not was_asked_for:
            optimizer._cpp_forget_shown_state()


@contextmanager
def _unchanged_on_failure(optimizer: Optimizer) -> Iterator[None]:
    groups = [
        (group, group | {"params": list(group["params"])}) for group in optimizer.param_groups
    ]
    state = defaultdict(dict, {p: dict(entry) for p, entry in optimizer.state.items()})
    try:
        yield
    except BaseException:
        for group, saved in groups:
            group.update(saved)
        optimizer.param_groups, optimizer.state = [group for group, _ in groups], state
        with suppress(NotImplementedError):
            push(optimizer)
        raise


def _check_shapes(optimizer: Optimizer) -> None:
    flat = (sum(parameter.numel() for parameter in _parameters(optimizer)),)  # LBFGS's vectors
    for parameter, state in optimizer.state.items():
        for name, value in state.items():
            if torch.is_tensor(value) and value.shape not in (parameter.shape, flat, (), (1,)):
                raise ValueError(
                    f"the saved '{name}' is {list(value.shape)}, "
                    f"but its parameter is {list(parameter.shape)}"
                )

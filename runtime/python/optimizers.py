"""Gives libtorch's optimizers the protocol of torch.optim, so that its schedulers work too."""

import copy
import io
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from .diagnostics import accept_only
from .native import find_class, native
from .structs import FORMAT, Struct, checked_format

# A group may hold any key, so these would be passed over without a word.
_LACKING = ("maximize", "differentiable", "decoupled_weight_decay")


class Optimizer(Struct, torch.optim.Optimizer):
    """`param_groups` holds the options. They go to C++ before each call, and come back after."""

    __repr__ = torch.optim.Optimizer.__repr__

    def _cpp_groups(self, params: Iterable[Any]) -> list[object]:
        """Lets torch check and group the parameters, then hands the groups to C++."""
        torch.optim.Optimizer.__init__(self, params, {})
        group_class = find_class("optim.OptimizerParamGroup")
        return [group_class(group["params"]) for group in self.param_groups]

    def _cpp_adopt(self, capsule: object, values: Mapping[str, Any] | None = None) -> None:
        super()._cpp_adopt(capsule, values)
        self.defaults = native.default_options(self)._cpp_items()
        for group in self.param_groups:
            group.update(self.defaults | group)
        self._cpp_push()
        self._cpp_changed()

    def _cpp_call(self, function: Any, *args: Any) -> Any:
        self._cpp_push()
        return super()._cpp_call(function, *args)

    @staticmethod
    def _cpp_closure(closure: Any) -> Callable[[], Any] | None:
        """C++ wants the loss as a tensor; torch takes a number too."""
        if not callable(closure):
            return closure  # type: ignore[no-any-return]

        def loss() -> Any:
            value = closure()
            return torch.tensor(value, dtype=torch.float64) if isinstance(value, float) else value

        return loss

    def _cpp_push(self) -> None:
        for index, group in enumerate(self.param_groups):
            self._cpp_check(group)
            options = native.group_options(self, index)
            values = {name: group[name] for name in options._cpp_values}
            values = {n: v.item() if torch.is_tensor(v) else v for n, v in values.items()}
            options._cpp_adopt(options._cpp_struct, values)
            native.set_group_options(self, index, options)

    def _cpp_check(self, group: dict[str, Any]) -> None:
        for name in _LACKING:
            if group.get(name):
                accept_only(type(self).__name__, name, group[name], False)

    def _cpp_states(self) -> dict[torch.Tensor, Any]:
        """A copy of each parameter's C++ state, or None."""
        parameters = [parameter for group in self.param_groups for parameter in group["params"]]
        return {parameter: native.parameter_state(self, parameter) for parameter in parameters}

    def _cpp_changed(self) -> None:
        for index, group in enumerate(self.param_groups):
            group.update(native.group_options(self, index)._cpp_items())
            group["params"][:] = native.group_parameters(self, index)

    @property  # type: ignore[override]
    def state(self) -> dict[torch.Tensor, dict[str, Any]]:
        """What C++ keeps for each parameter. The tensors are shared; the dicts are copies."""
        return {
            p: state._cpp_items() for p, state in self._cpp_states().items() if state is not None
        }

    @state.setter
    def state(self, state: Mapping[Any, Any]) -> None:
        if state:
            raise NotImplementedError("C++ holds this optimizer's state. Use load_state_dict().")

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        try:
            self._cpp_check(param_group)
        except NotImplementedError:
            self.param_groups.pop()
            raise
        if "_cpp_struct" not in vars(self):
            return
        native.add_group(self, param_group["params"])
        if param_group["params"]:
            # Adagrad makes its state only when it is constructed, and fails without it.
            new = vars(self)["_cpp_origin"][0](param_group["params"], native.default_options(self))
            for parameter, state in new._cpp_states().items():
                native.set_parameter_state(self, parameter, state)

    def _cpp_archive(self) -> bytes:
        self._cpp_push()
        for parameter, state in self._cpp_states().items():
            # LBFGS leaves unused scratch tensors undefined, which C++ then cannot write.
            for name, value in state._cpp_items().items() if state is not None else ():
                if isinstance(value, list) and any(item is None for item in value):
                    getattr(state, name)([torch.zeros(()) if t is None else t for t in value])
                    native.set_parameter_state(self, parameter, state)
        stream = io.BytesIO()
        native.save_optimizer(self, stream.write)
        return stream.getvalue()

    def _cpp_load_archive(self, archive: bytes) -> None:
        before = self._cpp_states()
        try:
            native.load_optimizer(self, archive)
            self._cpp_check_shapes()
        except BaseException:  # C++ stops half way
            for parameter, state in before.items():
                native.set_parameter_state(self, parameter, state)
            self._cpp_push()
            raise
        self._cpp_changed()

    def _cpp_check_shapes(self) -> None:
        flat = (sum(parameter.numel() for parameter in self._cpp_states()),)  # LBFGS's vectors
        for parameter, state in self.state.items():
            for name, value in state.items():
                if torch.is_tensor(value) and value.shape not in (parameter.shape, flat, (), (1,)):
                    raise ValueError(
                        f"the saved '{name}' is {list(value.shape)}, "
                        f"but its parameter is {list(parameter.shape)}"
                    )

    def state_dict(self) -> dict[str, Any]:
        """The state as the bytes that C++'s `torch::save` writes, and the groups' options."""
        archive = torch.frombuffer(bytearray(self._cpp_archive()), dtype=torch.uint8)
        groups = [{k: v for k, v in group.items() if k != "params"} for group in self.param_groups]
        return {"format": FORMAT, "archive": archive, "param_groups": copy.deepcopy(groups)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if "archive" not in state_dict:
            raise ValueError("this is the state of a torch.optim optimizer, which C++ cannot read")
        archive = checked_format(state_dict)["archive"]
        stream = bytearray(len(archive))
        torch.frombuffer(stream, dtype=torch.uint8).copy_(archive)
        self._cpp_load_archive(bytes(stream))
        for group, saved in zip(self.param_groups, state_dict["param_groups"], strict=True):
            group.update(copy.deepcopy(saved))

    def __getstate__(self) -> dict[str, Any]:
        cls, args, kwargs = vars(self)["_cpp_origin"]
        groups = [{"params": group["params"]} for group in self.param_groups]
        keywords = {name: value for name, value in kwargs.items() if name != "params"}
        return {"origin": (cls, (groups, *args[1:]), keywords), "state": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cls, args, kwargs = state["origin"]
        cls.__init__(self, *args, **kwargs)
        self.load_state_dict(state["state"])

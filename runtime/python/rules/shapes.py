"""Checks the shapes that libtorch cannot work with."""

from collections.abc import Callable

import torch

from ..calls.explanations import add_cause


def lstm_weights_misfit(lstm: torch.nn.LSTM) -> bool:
    """oneDNN reads as much of each weight as the sizes of the input and the state imply."""
    rows, width = 4 * lstm.hidden_size, lstm.proj_size or lstm.hidden_size
    for layer in range(lstm.num_layers):
        inputs = width * (1 + lstm.bidirectional) if layer else lstm.input_size
        shapes = {
            "weight_ih": (rows, inputs),
            "weight_hh": (rows, width),
            "bias_ih": (rows,),
            "bias_hh": (rows,),
        }
        for kind, shape in shapes.items():
            for direction in ("", "_reverse"):
                weight = lstm._parameters.get(f"{kind}_l{layer}{direction}")
                if weight is not None and weight.shape != shape:
                    return True
    return False


def unbatched(dimensions: int, batch_axis: int = 0) -> Callable[..., str | None]:
    """Explains a failure on input that torch.nn would take for one sample without a batch."""

    def explain(module: torch.nn.Module, input: object = None, *_: object) -> str | None:
        axis = 0 if getattr(module, "batch_first", False) else batch_axis
        return _missing_batch(type(module).__name__, input, dimensions, axis)

    return explain


class explaining_unbatched:
    """The same for a function, whose call this surrounds. It is a class, as that costs least."""

    __slots__ = ("facts",)

    def __init__(self, function: str, input: object, dimensions: int, batch_axis: int = 0) -> None:
        self.facts = (function, input, dimensions, batch_axis)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            add_cause(error, _missing_batch(*self.facts))


def _missing_batch(callee: str, input: object, dimensions: int, axis: int) -> str | None:
    if not isinstance(input, torch.Tensor) or input.dim() != dimensions:
        return None
    return (
        f"This {dimensions}-D input is unbatched, which torch.nn takes and libtorch's {callee} "
        f"does not. Add a batch with unsqueeze({axis})."
    )

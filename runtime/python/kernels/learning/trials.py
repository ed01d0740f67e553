"""Repeats a few of the calls that the command made, with the very values that it passed."""

from collections.abc import Iterator
from pathlib import Path

import torch

from .. import checks, routing
from ..checks import ArgumentSnapshot
from ..operators import OwnOperator
from ..project_operators import ProjectOperator
from ..torch_private import schema_of, tensors_in

Operator = OwnOperator | ProjectOperator


def samples(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.glob("*.sample")):
        yield torch.load(path, mmap=True, map_location="cpu")[0], path


def _arguments(operator: Operator, sample: Path) -> tuple[list[object], dict[str, object]]:
    pairs = list(zip(schema_of(operator.overload).arguments, torch.load(sample)[1], strict=True))
    keywords = {parameter.name: value for parameter, value in pairs if parameter.kwarg_only}
    return [value for parameter, value in pairs if not parameter.kwarg_only], keywords


def repeats_itself(operator: Operator, sample: Path) -> bool:
    """Whether two calls give the same tensors. Code that cannot be read may call `rand()`."""

    def tensors_after_a_call() -> dict[str, list[torch.Tensor]]:
        args, kwargs = _arguments(operator, sample)
        with checks.eagerly():
            result = operator.overload(*args, **kwargs)
        return {"all": tensors_in([result, *args, *kwargs.values()])}

    return ArgumentSnapshot(tensors_after_a_call()).equals(ArgumentSnapshot(tensors_after_a_call()))


def opcheck(operator: Operator, function: routing.Function | None, sample: Path) -> str:
    """An empty text if it passes."""
    tests = ["test_schema", "test_faketensor"]
    is_random = operator.facts.is_random or (function and function.is_random)
    if not is_random:  # this one compares the values of two calls
        tests.append("test_aot_dispatch_dynamic")
    args, kwargs = _arguments(operator, sample)
    try:
        torch.library.opcheck(operator.overload, tuple(args), kwargs, test_utils=tests)
    except Exception as error:
        return str(error).strip().splitlines()[0].removeprefix("opcheck(op, ...): ")[:200]
    return ""

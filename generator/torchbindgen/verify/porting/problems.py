"""Checks the pairs that a user gives, and says why a match is not complete."""

from collections.abc import Iterable, Mapping, Sequence

import torch

from torchbindgen.model.stored_form import suggestion
from torchbindgen.verify.porting.matching import Choices, Match, WeightSource, WeightUses
from torchbindgen.verify.weights import Weight

TRANSPOSED = ".T"


def choices_by_hand(
    original: Sequence[Weight], port: Sequence[Weight], pairs: Mapping[str, str]
) -> Choices:
    choices: Choices = {}
    for port_name, text in pairs.items():
        is_marked = text.endswith(TRANSPOSED) and not any(text in w.names for w in original)
        target = _find(port_name, port, "port")
        weight = _find(text.removesuffix(TRANSPOSED) if is_marked else text, original, "original")
        can_transpose = len(weight.sizes) == 2 and target.sizes == weight.sizes[::-1]
        if target.form != weight.form or (is_marked and not can_transpose):
            raise ValueError(
                f"pairs: the original's {text} ({_type(weight)}) does not fit "
                f"the port's {port_name} ({_type(target)})"
            )
        source = WeightSource(weight, "hand", is_marked or None)
        if choices.setdefault(target, source) != source:
            raise ValueError(f"pairs: the port's {target} are tied, and are given two sources")
    return choices


def match_problems(
    original: WeightUses, port: WeightUses, found: Match, *, strict: bool = False
) -> list[str]:
    """A buffer may stay without a match, as many hold what the other model computes."""
    taken, used = found.taken, original.used | port.used
    targets = [weight for weight in port.weights if weight not in found.sources]
    free = [weight for weight in original.weights if weight not in taken]
    problems = []
    for form in dict.fromkeys(weight.form for weight in (*targets, *free)):
        ours, theirs = ([w for w in side if w.form == form] for side in (targets, free))
        open_ours, open_theirs = (
            [w for w in side if w.is_parameter or w not in used] for side in (ours, theirs)
        )
        if open_ours and open_theirs:
            problems.append(
                f"ambiguous, as the inputs do not reach them: the port's {_listed(open_ours)} "
                f"and the original's {_listed(open_theirs)}"
            )
            continue
        if missing := [w for w in ours if w.is_parameter]:
            problems.append(f"the original has no match for the port's {_listed(missing)}")
        stored = [w for w in theirs if strict and w.is_persistent and w in used]
        if missing := [w for w in theirs if w.is_parameter or w in stored]:
            problems.append(f"the port has no match for the original's {_listed(missing)}")
    for target, source in found.sources.items():
        if target not in used and _may_be_transposed(target, source):
            problems.append(
                f"ambiguous, as the inputs do not reach it: whether the port's {target} is "
                f"the original's {source.weight.name} or {source.weight.name}{TRANSPOSED}"
            )
    return problems


def refusal(problems: list[str]) -> str:
    return (
        "The weights cannot be matched, so nothing was changed.\n"
        + "".join(f"  - {problem}\n" for problem in problems)
        + "Give inputs that reach them, pair them with pairs={'name in the port': 'name in the "
        "original'}, or leave them out with ignore=['pattern']."
    )


def _may_be_transposed(target: Weight, source: WeightSource) -> bool:
    if source.transposed is not None or source.reason == "hand":
        return False
    # A bound layer is an instance of its torch.nn class, and is laid out like it.
    is_same_layer = isinstance(target.layer, type(source.weight.layer))
    if is_same_layer and target.own_name == source.weight.own_name:
        return False
    matrix = source.weight.tensor.to_dense().reshape(source.weight.sizes)
    return not torch.equal(matrix, matrix.T)


def _find(name: str, weights: Sequence[Weight], role: str) -> Weight:
    by_name = {known: weight for weight in weights for known in weight.names}
    if name not in by_name:
        hint = suggestion(name, by_name)
        raise ValueError(f"pairs: the {role} has no parameter or buffer {name!r}; {hint}")
    return by_name[name]


def _listed(weights: Iterable[Weight]) -> str:
    return ", ".join(map(str, weights))


def _type(weight: Weight) -> str:
    return f"{str(weight.tensor.dtype).removeprefix('torch.')}{list(weight.tensor.shape)}"

"""A graph holds only operators, so C++ that does more is either still right or refused."""

import copy
from collections import Counter, OrderedDict, UserList, defaultdict, deque

import pytest
import torch
from torch.nn.utils import prune
from torch.testing import assert_close

from exporting.recorders import X, compiled, exported, recorders, traced, tracers


@recorders
def test_a_cache_is_no_state(models, record):
    assert record(models.Lazy())(-X)[0].tolist() == [-1, 3]


@tracers
def test_a_hidden_state_is_refused_and_left_alone(models, record):
    carry = models.Carry()
    with pytest.raises(RuntimeError, match="'hidden'"):
        record(carry)
    assert_close(carry(X), X)


def test_an_assignment_to_a_buffer_is_repeated_or_refused(models):
    program = torch.export.export(models.Meter(), (X[0],)).module()
    assert [program(X[0])[0].item() for _ in range(2)] == [1, 2]
    with pytest.raises(RuntimeError, match="carries state from one call to the next in 'level'"):
        torch.export.export(torch.nn.Sequential(models.Meter()), (X[0],))  # torch would drop it


def test_a_model_below_a_python_child_is_checked_too(models):
    model = models.Switch()
    model.left = torch.nn.Sequential(models.Carry())
    with pytest.raises(RuntimeError, match="'hidden'"):
        exported(model)


@recorders
def test_a_rehearsal_leaves_computed_weights_right(models, record):
    model = models.nn.Sequential(models.Lazy(), models.Switch())
    prune.l1_unstructured(model[1].left, "weight", 0.5)
    assert_close(record(model)(-X), model(-X))


# A container, and how a forward changes it.
LOGS = {
    "list": ([0], lambda log: log.append(1)),
    "dict": ({"a": 0}, lambda log: log.update(b=1)),
    "deque": (deque([0], maxlen=1), lambda log: log.append(1)),
    "set": ({0}, lambda log: log.add(1)),
    "OrderedDict": (OrderedDict(a=0, b=1), lambda log: log.move_to_end("a")),
    "defaultdict": (defaultdict(list, a=[0]), lambda log: log["b"].append(log["a"].append(1))),
    "Counter": (Counter("a"), lambda log: log.update("ab")),
    "UserList": (UserList([0]), lambda log: log.append(1)),
    "nested list": ([[0]], lambda log: log[0].append(1)),
    "list in a tuple": (({"a": [0]},), lambda log: log[0]["a"].append(1)),
}


class Logging(torch.nn.Module):
    def __init__(self, log, change):
        super().__init__()
        self.log, self.change = log, change

    def forward(self, x):
        self.change(self.log)
        return x + 1


@pytest.mark.parametrize("how", ["export", "compile"])
@pytest.mark.parametrize("kind", LOGS)
def test_the_containers_of_a_python_child_are_put_back(models, kind, how):
    before, change = LOGS[kind]
    model, log = models.Switch(), copy.deepcopy(before)
    model.left = Logging(log, change)
    if how == "export":
        models.export(model, (X,))
    else:
        compiled(model)
    assert model.left.log is log
    assert log == before


def test_a_container_that_holds_itself_is_put_back(models):
    model, circle = models.Switch(), []
    circle.append(circle)
    model.left = Logging(circle, lambda log: log.append(1))
    compiled(model)  # torch.export cannot walk such a list
    assert len(circle) == 1


def test_a_tensor_that_is_not_registered_is_not_changed_in_place(models):
    model, steps = models.Switch(), torch.zeros(1)
    model.left.register_forward_hook(lambda layer, args, out: out + steps.add_(1))
    with pytest.raises(RuntimeError, match="changes a tensor in place that is not registered"):
        exported(model)
    assert steps == 0


@recorders
def test_borrowed_memory_does_not_become_a_constant(models, record):
    model, memory = models.Switch(), torch.frombuffer(bytearray(8), dtype=torch.float32)
    model.left.register_forward_hook(lambda layer, args, out: out + memory)
    with pytest.raises(RuntimeError, match="does not own its memory"):
        record(model)


def test_a_whole_graph_refuses_what_can_change_unseen(models):
    with pytest.raises(RuntimeError, match="a Config that others share"):
        compiled(models.Pair())
    late = models.Late()
    late.prepare()
    with pytest.raises(RuntimeError, match="the function in models::Late::scale_"):
        compiled(late)
    assert_close(exported(late)(-X), late(-X))
    assert_close(traced(late)(-X), late(-X))
    model = models.Switch()
    assert_close(compiled(model)(-X), model(-X))

"""The C++ that a call may run, and what in it rules out tracing.

A graph holds torch's operators and nothing else. The facts come from the header reader. A body
that it could not read may do anything, so each tracer either rehearses such code or refuses it.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from torch import Tensor
from torch.nn import Module

from ..core.effects import Effects, of_function
from ..core.links import Link
from ..core.torch_private import FakeTensor
from ..core.walking import is_callable, leaves, read_fields

# The static tensors that a real call has met. C++ initialises each when it first gets there.
_seen_by_real_calls: set[str] = set()


class Body(NamedTuple):
    name: str
    effects: Effects | None

    @property
    def unread(self) -> str | None:
        """Names code that it runs, and that the reader could not see."""
        return self.name if self.effects is None else next(iter(self.effects.unseen), None)


def forward_of(link: Link) -> Body:
    return Body(f"{link.type_name}::forward", link.effects.forward if link.effects else None)


def method_of(link: Link, function: Callable[..., object]) -> Body:
    owner, _, method = function.__name__.rpartition("__")
    if not owner:  # the runtime's own way to a forward that is not bound
        return forward_of(link)
    return Body(f"{link.type_name}::{method}", of_function(function))


def of_call(link: Link, function: Callable[..., object], args: tuple[object, ...]) -> list[Body]:
    """The user's C++ bodies that a call may run. libtorch's layers only call operators."""
    found = [] if link.is_libtorch else [method_of(link, function)]
    # The reader follows direct calls, but not those through a Sequential or a base class.
    if any(isinstance(value, Tensor) for value in leaves(args)):
        found += [
            forward_of(each) for each in link.tree() if each is not link and not each.is_libtorch
        ]
    return found


def of_callables(link: Link) -> Iterator[Body]:
    """A std::function may hold any code. This reads the fields, so it is for tracers alone."""
    if link.type_name == "torch::nn::FunctionalImpl":
        yield Body("the function of a Functional", None)
    elif not link.is_libtorch:
        for name, value in read_fields(link.capsule).items():
            if any(is_callable(each) and not isinstance(each, Module) for each in leaves(value)):
                yield Body(f"the function in {link.type_name}::{name}", None)


def with_callables(found: list[Body], link: Link) -> list[Body]:
    held = [body for each in link.tree() for body in of_callables(each)] if found else []
    return [*found, *held]


def note_real_call(bodies: Iterable[Body]) -> None:
    for body in bodies:
        # With a branch on a size, an export may reach what this call did not.
        if body.effects and not body.effects.size_branches:
            _seen_by_real_calls.update(body.effects.static_tensors)


def touch_memory(bodies: Iterable[Body]) -> str | None:
    """Names the first that does."""
    return next((b.name for b in bodies if b.effects and b.effects.touches_memory), None)


def require_data(name: str, link: Link, args: tuple[object, ...]) -> None:
    """Refuses fake and meta tensors, where a function that touches memory would follow null."""
    state = (tensor for each in link.tree() for tensor in each.tensors.shown.values())
    for value in (*leaves(args), *state):
        if isinstance(value, FakeTensor) or (isinstance(value, Tensor) and value.is_meta):
            raise RuntimeError(
                f"{name} touches a tensor's memory, which fake and meta tensors lack"
            )


def memory_refusal(name: str) -> RuntimeError:
    return RuntimeError(
        f"{name} cannot be traced: it touches a tensor's memory, as with data_ptr, and a graph "
        "holds only operators. Move that code into a free function, which becomes one."
    )


def refuse_memory(bodies: Iterable[Body]) -> None:
    if name := touch_memory(bodies):
        raise memory_refusal(name)


def refuse_static_tensors(bodies: Iterable[Body], *, is_rehearsed: bool) -> None:
    """A fake tensor would stay in one. A rehearsal makes sure of those that a real call has set."""
    for body in bodies:
        if not body.effects:
            continue
        for variable in body.effects.static_tensors:
            scope = variable.rpartition("::")[0]
            is_global = not scope or body.name.startswith(f"{scope}::")  # so set on loading
            is_set = is_global or (is_rehearsed and variable in _seen_by_real_calls)
            if not is_set or variable in body.effects.writes_globals:
                raise RuntimeError(
                    f"{body.name} cannot be traced, as a fake tensor would stay in the static "
                    f"variable {variable}. Make that a member or a buffer. For an export, it is "
                    "enough that the variable is const and the model has been called."
                )


def refuse_deeds(bodies: Iterable[Body]) -> None:
    """Refuses what a graph would leave out, or do once and for all."""
    for body in bodies:
        if body.effects and (deed := next(_deeds(body.effects), None)):
            raise RuntimeError(
                f"{body.name} cannot be traced: it {deed}, which a graph cannot repeat."
            )


def _deeds(effects: Effects) -> Iterator[str]:
    yield from (f"draws on {source}" for source in effects.random)
    yield from (f"reaches outside the program with {way}" for way in effects.outside)
    yield from (f"changes {variable}" for variable in effects.writes_globals)

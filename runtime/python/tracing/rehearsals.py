"""Tries C++ out before a tracer records it, for what its body does not settle.

A graph cannot carry state from one call to the next, but assigning to a member is not enough to
tell. A cache is harmless, and a counter is not:

    if (!ramp.defined()) ramp = torch::arange(8);  return x + ramp;
    return x + position++;

So the calls are run on fake tensors, with each tensor known by the expression that made it:

    1. from the model's state, on some inputs
    2. from the state that this left, on other inputs
    3. from the model's state again, on those other inputs

If 2 and 3 give the same results and leave the same state, then no call depends on an earlier one.
The same runs show whether code that could not be read touches memory.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

from torch.nn import Module

from ..core.effects import plain_name
from ..core.links import Link
from ..core.torch_private import jit_paused, module_calls_unpatched, untraced
from ..core.walking import bears_name
from .bodies import Body, memory_refusal
from .expressions import Expressions
from .snapshots import SavedField, Snapshot

_NO_MEMORY = re.compile("Cannot access data pointer|data is not allocated")


class ModuleCall(NamedTuple):
    link: Link
    function: Callable[..., object]
    args: tuple[object, ...]


class _RehearsedRun(NamedTuple):
    results: list[Hashable]
    draws: int
    fields: list[Hashable]


def is_needed(bodies: Sequence[Body]) -> bool:
    facts = [body.effects for body in bodies if body.effects]
    is_doubtful = any(f.written_fields or f.static_tensors for f in facts)
    return is_doubtful or any(body.unread for body in bodies)


def refuse_hidden_writes(bodies: Sequence[Body], snapshot: Snapshot) -> None:
    """A field that Python cannot read could be neither compared nor put back."""
    opaque = {name for owner in snapshot.owners.values() for name in owner._cpp_class.opaque_fields}
    modules = {plain_name(link.type_name) for link in snapshot.links}
    for body in bodies:
        if not body.effects:
            continue
        for field in body.effects.written_fields:
            cls, _, name = field.rpartition("::")
            # Other classes are those of local objects, unless they lie behind a field like a pimpl.
            is_part = cls in modules or bool(opaque)
            if is_part and (name in opaque or name not in snapshot.names):
                raise RuntimeError(
                    f"{body.name} cannot be traced: it changes {field}, which a graph cannot "
                    "repeat."
                )


def rehearse(
    calls: Sequence[ModuleCall], bodies: Sequence[Body], root: Module | None = None
) -> None:
    """`root` is the module that is being exported. torch repeats assignments to its buffers."""
    name = bodies[0].name
    unread = next((body.unread for body in bodies if body.unread), None)
    links = dict.fromkeys(link for call in calls for link in call.link.tree())
    snapshot = Snapshot(links, {each for call in calls for each in call.link.module().modules()})
    buffers = root._buffers if root is not None else {}
    repeated: list[SavedField] = []
    fields: list[SavedField] = []
    for field in snapshot.fields:
        is_repeated = field.owner is root and any(bears_name(field.name, n) for n in buffers)
        (repeated if is_repeated else fields).append(field)
    expressions = Expressions()

    def run(inputs: str) -> _RehearsedRun:
        for field in filter(SavedField.differs, repeated):
            field.write()
        expressions.start_run()
        results = [
            expressions.call(partial(function, link.capsule), args, (inputs, index))
            for index, (link, function, args) in enumerate(calls)
        ]
        state = [expressions.describe(field.now().value) for field in fields]
        return _RehearsedRun(results, expressions.draws, state)

    try:
        with untraced(), jit_paused(), module_calls_unpatched():
            run("first")
            later = run("second")
            snapshot.restore()
            fresh = run("second")
            if unread:
                snapshot.restore()
                expressions.makes_real_constants = False  # whose memory the code may have filled
                run("third")
    except RuntimeError as error:
        if _NO_MEMORY.search(str(error)):
            raise memory_refusal(unread or name) from None
        raise
    finally:
        snapshot.restore()
        for link in links:  # hooks have computed these from the rehearsal's tensors
            link.tensors.push_computed(link.module())
    if snapshot.unregistered:
        raise RuntimeError(
            f"{name} cannot be traced yet, as it registers '{snapshot.unregistered[0]}'. "
            "Call it once first."
        )
    has_statics = unread or any(body.effects and body.effects.static_tensors for body in bodies)
    if has_statics and expressions.release():
        raise RuntimeError(
            f"{name} cannot be traced: {unread or 'it'} has kept a fake tensor out of the "
            "binding's reach. Start the program again before you call it."
        )
    if later != fresh:
        pairs = zip(fields, later.fields, fresh.fields, strict=True)
        where = next((f" in '{field.name}'" for field, one, other in pairs if one != other), "")
        raise RuntimeError(
            f"{name} cannot be traced: it carries state from one call to the next{where}, which a "
            "graph cannot repeat. Pass the state in and out, or keep it in a buffer and change "
            "that in place."
        )

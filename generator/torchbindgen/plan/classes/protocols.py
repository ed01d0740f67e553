"""What a class can do in Python beyond its named methods: be iterated, or feed a DataLoader."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.effects import Effects
from torchbindgen.model.spec import Routine
from torchbindgen.plan.classes.methods import MethodPlanner
from torchbindgen.plan.classes.ranges import is_sequence, nullary_method, range_of
from torchbindgen.plan.ir.cpp import Hash, Iterate
from torchbindgen.plan.ir.expressions import Annotation, TypeName, generic
from torchbindgen.plan.ir.python import DatasetInfo, PythonFunction
from torchbindgen.plan.types.conversions import Conversions, Unbindable


def plan_protocols(planner: MethodPlanner) -> Iterator[PythonFunction]:
    """`__iter__`, `__len__` and `__hash__`, unless the Python base has the same."""
    inventory, spec = planner.inventory, planner.spec
    yield from _plan_iteration(planner)
    owner = range_of(inventory, spec)
    sized, size = nullary_method(inventory, spec, "size") or (None, None)
    if sized and size and size.returns.decayed.name in known.INTEGERS:
        is_container = owner is not None or is_sequence(inventory, spec)
        is_new = any(c.cpp in planner.own_classes for c in (owner or spec, sized))
        if is_container and is_new:
            yield from filter(
                None, [planner.function("__len__", "size", [planner.candidate(size)])]
            )
    if spec.hashable and not planner.is_module:
        routine = Routine(name="std::hash", returns=CppType("size_t"), const=True)
        call = replace(planner.candidate(routine), call=Hash())
        yield from filter(None, [planner.function("__hash__", "std::hash", [call])])


def _plan_iteration(planner: MethodPlanner) -> Iterator[PythonFunction]:
    owner = range_of(planner.inventory, planner.spec)
    if owner is None or owner.element is None or planner.entry.decisions.member("begin").skip:
        return
    if owner.cpp in planner.own_classes:
        begins = [m for m in owner.methods if m.name == "begin" and not m.parameters]
        begin = max(begins, key=lambda method: method.const)
        routine = replace(begin, returns=CppType("std::vector", (owner.element,)), virtual=False)
        call = Iterate(is_mutable=not all(method.const for method in begins))
        loop = replace(
            planner.candidate(begin), routine=replace(routine, effects=Effects()), call=call
        )
        if not (function := planner.function("__iter__", "begin", [loop])):
            return
        (overload,) = function.overloads
        (stub,) = overload.stubs
        assert isinstance(stub.returns, TypeName)
        stub = replace(stub, returns=generic("collections.abc.Iterator", *stub.returns.args))
        overloads = (replace(overload, stubs=(stub,)),)
        yield replace(function, overloads=overloads, wrapper="iterating")


@dataclass(frozen=True)
class Dataset:
    info: DatasetInfo
    item: Annotation


def plan_dataset(planner: MethodPlanner, conversions: Conversions) -> Dataset | None:
    """None unless it is a dataset whose items Python can have one by one."""
    inventory, spec = planner.inventory, planner.spec
    if all(base.name != known.BATCH_DATASET for base in spec.bases):
        return None
    methods: dict[str, Routine] = {}
    called: dict[str, str | None] = {}
    for owner in inventory.chain(spec):
        if owner.cpp.namespace != known.DATASETS:
            continue
        for method in owner.methods:
            if method.virtual:
                methods[method.name] = method
                called[method.name] = planner.python_name(owner, method)
    # What the class overrides in private has no method in Python.
    nearest = {m.name: m for owner in reversed(inventory.chain(spec)) for m in owner.methods}
    called = {name: python for name, python in called.items() if nearest[name].access == "public"}
    batch, size = methods.get("get_batch"), called.get("size")
    if batch is None or size is None or not (called.get("get") or called.get("get_batch")):
        return None
    items = batch.returns.args[0] if batch.returns.name == known.OPTIONAL else batch.returns
    request = batch.parameters[0].type.decayed
    is_stream = request.name in known.INTEGERS
    if items.name != "std::vector" or not (is_stream or request.name == known.ARRAY_REF):
        return None
    example = inventory.classes.get(items.args[0]) if items.args[0].name == known.EXAMPLE else None
    parts = [member.type for member in example.fields] if example else items.args[:1]
    try:
        given = [conversion.gives for conversion in map(conversions.stored, parts)]
    except Unbindable:
        return None
    if not all(given):
        return None
    first, *rest = filter(None, given)
    info = DatasetInfo(
        size=size,
        get=called.get("get"),
        get_batch=called.get("get_batch"),
        reset=called.get("reset"),
        unpacks=example is not None,
        is_stream=is_stream,
    )
    return Dataset(info, generic("builtins.tuple", first, *rest) if rest else first)

"""Decides which of the user's functions are kernels, and which a tracer can follow.

A tracer sees calls of operators, and nothing else. So it can follow a function that calls only ATen
and the operators of other kernels. Any other function of tensors is a kernel, and becomes an
operator itself:

    Tensor doubled(Tensor x) { ... x.data_ptr<float>() ... }       a kernel
    Tensor block(Tensor x) { return doubled(x).relu(); }           followed, into two operators
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import VOID, CppType
from torchbindgen.model.effects import Effects
from torchbindgen.model.kernel_facts import KernelFacts
from torchbindgen.model.spec import Class, Function, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.schemas import NoSchema, plan_schema
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.cpp import Native
from torchbindgen.plan.ir.output import Planned
from torchbindgen.plan.ir.python import (
    CallNative,
    PythonClass,
    PythonFunction,
    Schema,
    TensorFunction,
)
from torchbindgen.plan.types.conversions import Conversions, Unbindable

_OF_NAMESPACES = ("name", "_dir")  # what `torch.ops.package` has already


@dataclass(frozen=True, kw_only=True)
class _TensorOverload:
    entry: Entry
    name: str
    native: Native
    routine: Routine
    bodies: tuple[Effects | None, ...]  # of a function, or of a forward and a backward
    schema: Schema | None
    obstacle: str  # why it has no schema

    @property
    def is_free(self) -> bool:
        return isinstance(self.entry.spec, Function)

    @property
    def symbol(self) -> str:
        """Empty where the build cannot get at the body, to catch the calls that C++ makes."""
        return self.native.effects.symbol if self.native.effects and self.is_free else ""

    def found(self, fact: str) -> list[str]:
        return sorted({name for body in self.bodies if body for name in getattr(body, fact)})


class KernelPlanner:
    def __init__(self, conversions: Conversions, planned: dict[str, Planned]) -> None:
        self._conversions = conversions
        self._stated = conversions.inventory.request.overrides.kernels
        self._overloads = {
            overload.native.name: overload
            for entry in conversions.inventory.entries
            if not names.is_libtorch(entry.spec.cpp)
            for overload in self._overloads_of(entry, planned[entry.python])
        }
        self._operators = {o.symbol: o for o in self._overloads.values() if o.symbol and o.schema}
        self._functions = {name: self._plan(each) for name, each in self._overloads.items()}
        self.facts: dict[str, KernelFacts] = {}
        self.unmatched: list[tuple[str, str]] = []
        for name, facts in self._stated.items():
            # No error, as `learn` must be able to build a package whose facts are out of date.
            if fault := self._fault(name, facts):
                self.unmatched.append((facts.place, fault))
            else:
                self.facts[name] = facts

    def functions_of(self, chosen: Iterable[Planned]) -> tuple[TensorFunction, ...]:
        natives = (native.name for each in chosen for native in each.binding.natives)
        return tuple(self._functions[name] for name in natives if name in self._functions)

    def marked(self, planned: Planned) -> Planned:
        """Adds to the plan what its functions of tensors need in Python and in C++."""
        functions = self.functions_of([planned])
        if not functions:
            return planned
        python, binding = planned.python, planned.binding
        if isinstance(python, PythonClass):
            python = replace(python, functions=tuple(map(self._marked, python.functions)))
        elif isinstance(python, PythonFunction):
            python = self._marked(python)
        caught = [self._overloads[function.native] for function in functions if function.symbol]
        passes = dict.fromkeys(cpp for each in caught for cpp in _passed_types(each.native))
        if passes:
            binding = replace(binding, passes=tuple(passes), forward_label=caught[0].native.label)
        callees = {
            self._operators[symbol].entry.spec.cpp
            for function in functions
            for symbol in self._overloads[function.native].found("kernels")
            if symbol in self._operators
        }
        return replace(planned, python=python, binding=binding, needs=planned.needs | callees)

    def _marked(self, function: PythonFunction) -> PythonFunction:
        overloads = []
        for overload in function.overloads:
            call = overload.call
            if isinstance(call, CallNative) and call.native in self._functions:
                overload = replace(overload, call=replace(call, is_tensor_function=True))
            overloads.append(overload)
        return replace(function, overloads=tuple(overloads))

    def _overloads_of(self, entry: Entry, planned: Planned) -> Iterator[_TensorOverload]:
        spec, name = entry.spec, names.legal(entry.python.replace(".", "_"), _OF_NAMESPACES)
        subjects = [o.subject for o in planned.outcomes if o.status == "bound"]
        further: list[Effects | None] = []
        if isinstance(spec, Class):
            if not any(base.name == known_types.AUTOGRAD_FUNCTION for base in spec.bases):
                return
            name += ".apply"
            subjects = [subject for subject in subjects if subject.member == "apply"]
            further = [method.effects for method in spec.methods if method.name == "backward"]
        routines = {str(subject): subject.routine for subject in subjects if subject.routine}
        natives = [
            n for n in planned.binding.natives if n.label in routines and self._has_tensors(n)
        ]
        for number, native in enumerate(natives, 1):
            routine, schema, obstacle = routines[native.label], None, ""
            try:
                if not name.isascii():
                    raise NoSchema("the name of an operator must be ASCII")
                schema = plan_schema(self._conversions, native, routine)
            except NoSchema as reason:
                obstacle = str(reason)
            yield _TensorOverload(
                entry=entry,
                name=name if number == 1 else f"{name}.overload{number}",
                native=native,
                routine=routine,
                bodies=(native.effects, *further),
                schema=schema,
                obstacle=obstacle,
            )

    def _has_tensors(self, native: Native) -> bool:
        """A function of modules is left to them, unless it is certain to be a kernel."""
        types = [native.returns, *(parameter.type for parameter in native.parameters)]
        touches_memory = native.effects and native.effects.touches_memory
        if not touches_memory and any(self._holds_modules(cpp) for cpp in types):
            return False
        return any(self._mentions_tensor(cpp, set()) for cpp in types)

    def _holds_modules(self, cpp: CppType) -> bool:
        try:
            return cpp != VOID and self._conversions.has_python_state(cpp)
        except Unbindable:  # a buffer
            return False

    def _mentions_tensor(self, cpp: CppType, seen: set[CppType]) -> bool:
        for node in (node.decayed for node in cpp.walk()):
            if node == known_types.TENSOR:
                return True
            spec = self._conversions.inventory.classes.get(node)
            if spec and node not in seen:
                seen.add(node)
                held = [*(f.type for f in spec.fields), *(o.type for o in spec.options)]
                if any(self._mentions_tensor(each, seen) for each in held):
                    return True
        return False

    def _plan(self, overload: _TensorOverload) -> TensorFunction:
        has_unseen_code = None in overload.bodies or bool(overload.found("unseen"))
        is_kernel = (
            has_unseen_code
            or any(body and body.touches_memory for body in overload.bodies)
            or not self._operators.keys() >= set(overload.found("kernels"))
        )
        if self._stated.get(overload.name, KernelFacts()).only_aten:
            is_kernel = False
        state = [
            name
            for fact in ("reads_globals", "writes_globals", "outside")
            for name in overload.found(fact)
        ]
        obstacle = overload.obstacle
        if is_kernel and not overload.is_free:
            obstacle = (
                "its forward or backward has code that a tracer cannot follow; "
                "move that into a function which a header declares"
            )
        elif not is_kernel and (hidden := [*overload.found("random"), *state]):
            obstacle = f"it uses {hidden[0]}, which a graph would consult only once"
        is_caught = is_kernel and self._can_cross_back(overload)
        return TensorFunction(
            native=overload.native.name,
            name=overload.name,
            is_kernel=is_kernel,
            symbol=overload.symbol if is_caught else "",
            schema=None if obstacle else overload.schema,
            obstacle=obstacle,
            calls_kernels=not is_kernel and bool(overload.found("kernels")),
            is_random=is_kernel and bool(overload.found("random")),
            has_state=is_kernel and bool(state),
            has_static_tensors=is_kernel and bool(overload.found("static_tensors")),
            has_unseen_code=is_kernel and has_unseen_code,
        )

    def _can_cross_back(self, overload: _TensorOverload) -> bool:
        """Whether a call that C++ makes can go through Python and lose nothing on the way."""
        native = overload.native
        if len(native.parameters) != len(overload.routine.parameters):
            return False
        if overload.schema:
            return True
        is_read = all(p.passing in ("read", "omissible") for p in native.parameters)
        return is_read and all(map(self._conversions.can_reach_hooks, _passed_types(native)))

    def _fault(self, name: str, facts: KernelFacts) -> str | None:
        if "::" in name:  # an operator that the project defines, which only the runtime can see
            return None
        function = next((each for each in self._functions.values() if each.name == name), None)
        if function is None:
            return f"there is no function of tensors named '{name}'"
        if facts.only_aten:
            return None
        if not function.is_kernel:
            return f"'{name}' only calls ATen and operators, so it needs no facts"
        if function.schema is None:
            return f"'{name}' is no operator, as {function.obstacle}"
        types = {parameter.name: parameter.type for parameter in function.schema.parameters}
        for unknown in sorted(facts.arguments - types.keys()):
            return f"'{name}' has no argument '{unknown}'; run `learn` again"
        for written in facts.writes or ():
            if not types[written].startswith("Tensor"):
                return f"'{name}' cannot write to '{written}', which is no tensor"
        return None


def _passed_types(native: Native) -> list[CppType]:
    types = [native.returns.decayed, *(parameter.type for parameter in native.parameters)]
    return [cpp for cpp in types if cpp not in (VOID, known_types.TENSOR)]

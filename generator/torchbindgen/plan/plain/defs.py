"""One overload of the plan as one `def`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import POINTER, VOID, CppType
from torchbindgen.model.spec import Routine
from torchbindgen.plan.ir import cpp as ir
from torchbindgen.plan.ir.expressions import (
    OMITTED,
    Name,
    TypeName,
    generic,
)
from torchbindgen.plan.ir.python import (
    CallNative,
    Overload,
    PythonFunction,
    PythonParameter,
    Refuse,
    Stub,
)
from torchbindgen.plan.plain.arguments import LambdaArguments
from torchbindgen.plan.plain.conditions import Conditions, Typed
from torchbindgen.plan.plain.ir import Def, Factories, Init
from torchbindgen.plan.plain.lifetimes import own_memory, plan_lifetimes
from torchbindgen.plan.plain.results import PlainResult, plan_result
from torchbindgen.plan.plain.terms import (
    SELF,
    Create,
    Declare,
    Evaluate,
    Formal,
    Invoke,
    Lambda,
    MethodAddress,
    Return,
    Statement,
    Symbol,
    Term,
    Throw,
    UseNamespace,
    call,
    call_on,
    call_template,
    operation,
)
from torchbindgen.plan.plain.types import Inexpressible, Types, reference

_OPERATORS = ("binary", "equality", "in_place")
_WRAPPERS = (
    None,
    "constructor",
    "factory",
    "unless_registered",
    "iterating",
    "indexing",
    *_OPERATORS,
)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What the defs of one class, or of one function, share."""

    types: Types
    binding: ir.Binding
    has_trampoline: bool = False
    state_guards: tuple[Refuse, ...] = ()
    attributes: tuple[tuple[str, tuple[tuple[str, ...], ...]], ...] = ()
    dependent_fields: tuple[str, ...] = ()

    def required_if_dependent(self, parameter: PythonParameter) -> PythonParameter:
        """The default of `hidden = 4 * width` would not follow a width that is set afterwards."""
        is_dependent = parameter.name in self.dependent_fields and parameter.default == OMITTED
        return replace(parameter, default=None) if is_dependent else parameter

    @property
    def trampoline(self) -> CppType:
        return CppType(f"Overridable_{self.binding.identifier}")

    @property
    def publicist(self) -> str:
        return f"Exposed_{self.binding.identifier}"


class DefPlanner:
    def __init__(
        self,
        scope: Scope,
        function: PythonFunction,
        overload: Overload,
        native: ir.Native,
        routine: Routine | None,
    ) -> None:
        assert isinstance(overload.call, CallNative)
        self.scope, self.types, self.cpp = scope, scope.types, scope.binding.cpp
        self.function, self.native, self.routine = function, native, routine
        self.planned = overload.call
        if function.wrapper not in _WRAPPERS:
            raise Inexpressible(f"plain pybind11 has no form for it ({function.wrapper})")
        if self.planned.within:
            raise Inexpressible("an override runs Python around it, and plain pybind11 has none")
        if isinstance(native.call, ir.Construct):
            overload = replace(
                overload, parameters=tuple(map(scope.required_if_dependent, overload.parameters))
            )
        self.arguments = LambdaArguments(self.types, overload)
        self.given = list(
            self.arguments.match(native, self.planned.arguments[native.takes_instance :])
        )
        defaults = dict(enumerate(p.default for p in routine.parameters)) if routine else {}
        self.values = [
            self.arguments.value(parameter, self.given[i], parameter.default or defaults.get(i))
            for i, parameter in enumerate(native.parameters)
        ]
        self.body: list[Statement] = [*self.arguments.statements]
        # The assignments follow the constructor's call, but their parameters must be known first.
        self.arguments.statements = []
        self.arguments.assignments(
            operation("*", Symbol("made_")), self.cpp, dict(self.planned.values)
        )
        self.order = self.arguments.in_order()
        self.taken = [
            self.arguments.taken.get(given.dotted) if isinstance(given, Name) else None
            for given in self.given
        ]

    def plan(self) -> Def:
        self._add_guards()
        lifetimes = plan_lifetimes(self.types, self.native, self.taken, self.order, self.values)
        self.body += lifetimes.statements
        outputs = self._adapt_values()
        made = Def(
            name=self.function.name,
            target=Init(()),
            keywords=tuple(each.keyword for each in self.order),
            is_static=self.function.kind == "static method",
            is_operator=self.function.wrapper in _OPERATORS,
            keeps=tuple(dict.fromkeys(lifetimes.keep_alive)),
            stub=Stub(tuple(each.stub for each in self.order)),
        )
        if isinstance(self.native.call, ir.Construct):
            return replace(made, target=self._constructor(self.native.call, lifetimes.owned))
        return self._callable(made, outputs)

    def _add_guards(self) -> None:
        names, guards = self.arguments.visible(), self.arguments.guards
        if self.native.receiver:
            names["self"] = Typed(SELF, self.cpp)
        if self.native.receiver and self.function.name.startswith("forward"):
            names["computes"] = Typed(Symbol("true"), CppType("bool"))
            guards = [*guards, *self.scope.state_guards]
        conditions = Conditions(self.types, names, dict(self.scope.attributes))
        self.body += [Throw(conditions.translate(guard.when), guard.message) for guard in guards]
        if (
            self.function.wrapper == "indexing"
            and self.native.parameters[0].type.name in known.INTEGERS
        ):
            self.types.helpers.add("index")
            self.body.append(
                Evaluate(call("glue::check_index", self.values[0], call_on(SELF, "size")))
            )

    def _adapt_values(self) -> list[Typed]:
        """Gives each value the form that C++ takes. Returns the variables that C++ writes to."""
        outputs = []
        for index, parameter in enumerate(self.native.parameters):
            value = self.values[index]
            if parameter.passing == "output":
                self.body.append(Declare(f"{parameter.name}_out", value))
                value = Symbol(f"{parameter.name}_out")
                outputs.append(Typed(value, parameter.type))
            if parameter.passing == "moved" or parameter.is_rvalue:
                value = Create(parameter.type, (value,), "cast")  # a copy, as Python keeps its own
            self.values[index] = operation("&", value) if parameter.by_address else value
        return outputs

    @property
    def _formals(self) -> tuple[Formal, ...]:
        return tuple(each.formal for each in self.order)

    @property
    def _passes_straight(self) -> bool:
        return not self.body and self.values == [each.variable for each in self.order]

    def _constructor(self, construct: ir.Construct, owned: Sequence[Term]) -> Init | Factories:
        classes = [self.cpp] if construct.for_class else []
        classes += [self.scope.trampoline] if self.scope.has_trampoline else []
        if not classes:
            raise Inexpressible("only a subclass can call it, and Python can have none")
        after = self.arguments.statements
        if self._passes_straight and not after and not construct.with_braces:
            return Init(tuple(formal.type for formal in self._formals))
        holder, values = CppType(known.SHARED_PTR, (self.cpp,)), tuple(self.values)
        lambdas = []
        for cls in classes:
            made: Term = Create(cls, values, "new with braces" if construct.with_braces else "new")
            if owned:
                made = call("glue::owning", made, *owned)
            else:
                made = (
                    Create(holder, (made,))
                    if construct.with_braces
                    else Create(cls, values, "shared")
                )
            ending = (
                [Declare("made_", made), *after, Return(Symbol("made_"))]
                if after
                else [Return(made)]
            )
            returns = None if cls == self.cpp else holder
            lambdas.append(Lambda(self._formals, (*self.body, *ending), returns))
        return Factories(tuple(lambdas))

    def _callable(self, made: Def, outputs: list[Typed]) -> Def:
        native, is_straight = self.native, self._passes_straight
        invoked = self._expression()
        result = plan_result(
            self.types, native, own_memory(self.types, native, self.taken, invoked)
        )
        if isinstance(native.call, ir.CallSetter) or self.function.wrapper == "in_place":
            self.body.append(Evaluate(invoked))
            result = PlainResult(SELF, reference(self.cpp), TypeName("typing.Self"))
        elif outputs:
            result = self._with_outputs(result, outputs)
        elif self.function.wrapper == "iterating":
            items = generic("collections.abc.Iterator", self.types.gives(native.returns.args[0]))
            result = PlainResult(
                call("py::iter", call("py::cast", invoked)), CppType("py::iterator"), items
            )
        self.body.append(Evaluate(result.value) if result.type == VOID else Return(result.value))
        itself = [Formal(reference(self.cpp, native.receiver == "const struct"), SELF.name)]
        formals = (*(itself if native.receiver else ()), *self._formals)
        # A reference needs saying, and so does a conversion. C++ deduces the rest.
        is_deduced = not result.type.is_reference and (
            result.type == VOID or (self.routine and self.routine.returns.decayed == result.type)
        )
        target: Lambda | MethodAddress = Lambda(
            formals, tuple(self.body), None if is_deduced else result.type
        )
        if is_straight and result.value == invoked:
            target = self._address(result.type) or target
        computes = isinstance(native.call, ir.CallFunction | ir.CallMethod | ir.CallProtected)
        involved = [native.returns, *(formal.type for formal in formals)]
        return replace(
            made,
            target=target,
            releases_gil=computes and not any(map(self.types.may_hold_python, involved)),
            policy=result.policy,
            keeps=tuple(dict.fromkeys((*made.keeps, *self._owners(result)))),
            stub=replace(made.stub, returns=result.annotation),
        )

    def _owners(self, result: PlainResult) -> list[tuple[int, int]]:
        """A reference to an object may lead into any object that the call was shown."""
        if result.policy not in ("reference", "reference_internal"):
            return []
        if not self.types.is_object(result.type.args[0]):
            return []
        first = 2 if self.native.receiver else 1
        targets = (t.cpp.args[0] if t.cpp.name == POINTER else t.cpp for t in self.order)
        return [(0, n) for n, cpp in enumerate(targets, first) if self.types.is_object(cpp)]

    def _address(self, returns: CppType) -> MethodAddress | None:
        """If the method itself can stand in the lambda's place."""
        routine, spec = self.routine, self.types.inventory.classes.get(self.cpp)
        if not (routine and spec and self.native.call == ir.CallMethod(routine.name)):
            return None
        overloads = [each for each in spec.methods if each.name == routine.name]
        is_plain = routine in overloads and not any(each.unsupported for each in overloads)
        is_same = routine.returns == returns and len(routine.parameters) == len(self.values)
        if not (is_plain and is_same) or routine.static or routine.lvalue_qualified:
            return None
        types = tuple(parameter.type for parameter in routine.parameters)
        return MethodAddress(f"{self.cpp}::{routine.name}", types, routine.const)

    def _expression(self) -> Term:
        target, values = self.native.call, tuple(self.values)
        if isinstance(target, ir.CallOperator | ir.Print) and target.namespace:
            self.body.append(UseNamespace(target.namespace))
        match target:
            case ir.CallFunction(name, scope):
                return call(self._qualified(scope, name), *values)
            case ir.CallMethod(name) | ir.CallSetter(name):
                return call_on(SELF, name, *values)
            case ir.CallProtected(_, routine):
                types = tuple(parameter.type for parameter in routine.parameters)
                method = MethodAddress(
                    f"{self.scope.publicist}::{routine.name}", types, routine.const
                )
                return Invoke(operation(".*", SELF, method), values)
            case ir.AssignItem():
                return operation("=", operation("[]", SELF, values[0]), values[1])
            case ir.CallOperator(symbol, is_reflected):
                return operation(symbol, *((*values, SELF) if is_reflected else (SELF, *values)))
            case ir.Print():
                text = Symbol("text_")
                self.body.append(Declare(text.name, Create(CppType("std::ostringstream"))))
                stream = Create(reference(CppType("std::ostream")), (text,), "cast")
                self.body.append(Evaluate(operation("<<", stream, values[0] if values else SELF)))
                return call_on(text, "str")
            case ir.Hash():
                return Invoke(Create(CppType("std::hash", (self.cpp,))), (SELF,))
            case ir.ConvertTo():
                return Create(self.native.returns, (SELF,), "cast")
            case ir.Iterate():
                self.types.helpers.add("elements")
                return call_template("glue::elements", self.native.returns, SELF)
        raise Inexpressible(f"plain pybind11 has no form for it ({type(target).__name__})")

    def _qualified(self, scope: CppType | str, name: str) -> str:
        prefix = {"class": str(self.cpp), "global": ""}[scope] if isinstance(scope, str) else scope
        return f"{prefix}::{name}"

    def _with_outputs(self, result: PlainResult, outputs: list[Typed]) -> PlainResult:
        if result.policy:
            raise Inexpressible("it returns a reference beside its outputs")
        parts = [PlainResult(each.term, each.type, self.types.gives(each.type)) for each in outputs]
        if result.type == VOID:
            self.body.append(Evaluate(result.value))
        else:
            self.body.append(Declare("result_", result.value))
            parts.insert(0, replace(result, value=call("std::move", Symbol("result_"))))
        if len(parts) == 1:
            return parts[0]
        cpp = CppType("std::tuple", tuple(part.type for part in parts))
        annotation = generic("builtins.tuple", *(part.annotation for part in parts))
        return PlainResult(Create(cpp, tuple(part.value for part in parts)), cpp, annotation)

"""A hand-written binding for a skipped member, for the user to paste, check and keep.

It makes the guesses that the generator must not, and says each of them in a comment.
"""

from dataclasses import dataclass, field

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, POINTER, RVALUE_REFERENCE, UNKNOWN, VOID, CppType
from torchbindgen.model.spec import Parameter, Routine, Variable
from torchbindgen.plan import names
from torchbindgen.plan.ir.output import Subject
from torchbindgen.plan.plain.ir import Def, Keyword
from torchbindgen.plan.plain.terms import (
    SELF,
    Create,
    Declare,
    Evaluate,
    Formal,
    Lambda,
    Member,
    Return,
    Statement,
    Symbol,
    Term,
    call,
    call_on,
    call_template,
    operation,
)
from torchbindgen.plan.plain.types import Inexpressible, Types, reference
from torchbindgen.plan.types.conversions import Unbindable

_WHOLE = (*known.CONTAINERS, known.STRING.name)  # a pointer to one of these leads to no array
_OPERATORS = {
    **{"++": "increment", "--": "decrement", "!": "negate", "&&": "both", "||": "either"},
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "modulo", "->": "target"},
    **{"()": "call", "[]": "item", "<<": "shift_left", ">>": "shift_right", "==": "equals"},
}


@dataclass(frozen=True)
class Wrapper:
    definition: Def
    notes: tuple[str, ...]


def name_for(subject: Subject) -> str:
    name = subject.member or subject.entity.short_name
    if name.isidentifier():
        return name
    symbol = name.removeprefix("operator").strip()
    return f"to_{symbol}" if symbol.isidentifier() else _OPERATORS.get(symbol, "apply")


def plan_wrapper(types: Types, subject: Subject) -> Wrapper | None:
    """None where no function could stand for it, as for a whole class."""
    draft, name = _WrapperBuilder(types), name_for(subject)
    spec = types.inventory.classes.get(subject.entity)
    chain = types.inventory.chain(spec) if spec else []
    fields = (each for owner in chain for each in owner.fields if each.name == subject.member)
    variables = (s for s in types.inventory.request.specs if s.cpp == subject.entity)
    if routine := subject.routine:
        is_method = any(routine.name == m.name for owner in chain for m in owner.methods)
        draft.call(subject, routine, is_method)
        name = name if routine.name or not spec else f"make_{names.snake_case(spec.name)}"
    elif member := next(fields, None):
        draft.read(Symbol(subject.name) if member.static else draft.member(subject), member.type)
    elif isinstance(variable := next(variables, None), Variable):
        is_template = variable.unsupported == "template"
        cpp = CppType("double") if is_template else variable.type
        draft.read(Symbol(subject.name, (cpp,) if is_template else ()), cpp)
    else:
        return None
    if not draft.body:
        return None
    definition = Def(
        name=names.legal(name),
        target=Lambda(tuple(draft.formals), tuple(draft.body)),
        keywords=tuple(Keyword(names.legal(formal.name)) for formal in draft.formals),
    )
    return Wrapper(definition, tuple(draft.notes))


@dataclass
class _WrapperBuilder:
    types: Types
    formals: list[Formal] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outputs: list[Term] = field(default_factory=list)
    returns_value: bool = False  # a call gives the object itself, and no reference

    def member(self, subject: Subject) -> Term:
        self.formals.append(Formal(reference(subject.entity), SELF.name))
        return Member(SELF, subject.member)

    def read(self, value: Term, cpp: CppType) -> None:
        if shown := self._shown(value, cpp.decayed):
            self.body.append(Return(shown))

    def call(self, subject: Subject, routine: Routine, is_method: bool) -> None:
        if is_method and not routine.static:
            self.formals.append(Formal(reference(subject.entity), SELF.name))
        given = list(routine.parameters)
        while given and given[-1].default and UNKNOWN in given[-1].type.walk():
            given.pop()
        values = [self._argument(p, p.name or f"argument{n}") for n, p in enumerate(given, 1)]
        returns, self.returns_value = routine.returns, not routine.returns.is_reference
        if subject.member and not routine.name:
            made: Term = Create(subject.entity, tuple(values), "shared")
            returns = CppType(known.SHARED_PTR, (subject.entity,))
        elif is_method and not routine.static:
            made = call_on(SELF, routine.name, *values)
        else:
            made = call(subject.name if is_method or not subject.member else routine.name, *values)
        shown = None if returns == VOID else self._shown(made, returns.decayed)
        if shown is None:
            self.body.append(Evaluate(made))
            if returns != VOID:
                self.notes.append(f"Python cannot take the {returns}. Return what you need of it.")
        elif self.outputs:
            self.body.append(Declare("result", shown))
            self.outputs.insert(0, Symbol("result"))
        else:
            self.outputs.append(shown)
        if self.outputs:
            first, *rest = self.outputs
            self.body.append(Return(call("std::make_tuple", first, *rest) if rest else first))

    def _argument(self, parameter: Parameter, name: str) -> Term:
        cpp, bare, variable = parameter.type, parameter.type.decayed, Symbol(name)
        target = bare.args[0].decayed if bare.args else UNKNOWN
        if self._crosses(cpp):
            is_copy = not self.types.is_object(bare.args[0] if bare.name == POINTER else bare)
            self.formals.append(Formal(bare if is_copy or not cpp.is_reference else cpp, name))
            if is_copy and cpp.is_mutable_reference:
                self.outputs.append(variable)
            return Create(bare, (variable,)) if cpp.name == RVALUE_REFERENCE else variable
        if bare.name == POINTER and target.name in _WHOLE and self._crosses(target):
            self.formals.append(Formal(target, name))
            if not bare.args[0].const:
                self.outputs.append(variable)
            return operation("&", variable)
        if bare.name == POINTER and (target.name in ("void", "char") or self._crosses(target)):
            element = CppType("uint8_t") if target == VOID else target
            is_text = target.name == "char"
            self.formals.append(
                Formal(known.STRING if is_text else CppType("std::vector", (element,)), name)
            )
            self.notes.append(
                f"Check that {name} is as long as C++ expects, and that C++ does not keep it."
            )
            if not bare.args[0].const:
                self.outputs.append(variable)
            return call_on(variable, "data")
        if bare.name in (known.SPAN, known.ARRAY_REF) and self._crosses(target):
            self.formals.append(Formal(CppType("std::vector", (target,)), name))
            self.notes.append(f"Check that C++ does not keep {name}.")
            if bare.name == known.SPAN and not bare.args[0].const:
                self.outputs.append(variable)
            return variable
        if bare.name == known.UNIQUE_PTR and self._crosses(target):
            self.formals.append(Formal(reference(target, const=True), name))
            self.notes.append(f"C++ gets a copy of {name}.")
            return call_template("std::make_unique", target, variable)
        if bare.name == "std::ostream":
            self.body.append(Declare(name, Create(CppType("std::ostringstream"))))
            self.outputs.append(call_on(variable, "str"))
            return variable
        self.notes.append(
            f"Python cannot pass {name}. It is empty here: build it from what Python can."
        )
        if UNKNOWN in bare.walk() or bare.name == POINTER:
            return Symbol("nullptr")
        self.body.append(Declare(name, Create(bare, (), "braces")))
        return variable if cpp.is_mutable_reference else call("std::move", variable)

    def _shown(self, value: Term, cpp: CppType) -> Term | None:
        """What Python can be given of it."""
        target = cpp.args[0].decayed if cpp.args else UNKNOWN
        if cpp.name == ARRAY and self._crosses(target):
            ends = (call("std::begin", value), call("std::end", value))
            return Create(CppType("std::vector", (target,)), ends)
        if cpp.name == POINTER and cpp != known.C_STRING and self._crosses(target):
            self.notes.append(
                "This copies the one value that it points to. Check that it is not null."
            )
            return operation("*", value)
        if cpp.name in known.LISTS and target.name == POINTER and self._crosses(target):
            self.notes.append("This copies the objects that it points to.")
            return call("py::cast", value, Symbol("py::return_value_policy::copy"))
        is_made = self.returns_value and cpp in self.types.registered
        spec = self.types.inventory.classes.get(cpp)
        if is_made and spec and not (spec.movable and self._is_copyable(cpp)):
            return Create(CppType(known.SHARED_PTR, (cpp,)), (Create(cpp, (value,), "new"),))
        return value if self._crosses(cpp) and self._is_copyable(cpp) else None

    def _crosses(self, cpp: CppType) -> bool:
        bare = cpp.decayed
        if bare == known.C_STRING or bare.name == "std::string_view":
            return True
        if bare.name == POINTER:
            return bare.args[0].decayed in self.types.registered and self.types.is_object(
                bare.args[0]
            )
        try:
            self.types.accepts(bare)
        except (Inexpressible, Unbindable):
            return False
        return True

    def _is_copyable(self, cpp: CppType) -> bool:
        try:
            return self.types.conversions.of(cpp).copyable
        except Unbindable:
            return False

"""From the parameters of a Python overload to the arguments of its C++ call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Routine
from torchbindgen.plan.ir.cpp import Native, NativeParameter
from torchbindgen.plan.ir.expressions import (
    OMITTED,
    Constant,
    Expression,
    Name,
    NewOptions,
    OrElse,
    ReadOption,
)
from torchbindgen.plan.ir.python import (
    OPTIONS,
    AcceptOnly,
    Assign,
    MoveModule,
    Overload,
    Refuse,
    RequireOptions,
)
from torchbindgen.plan.plain import parameters
from torchbindgen.plan.plain.conditions import Typed
from torchbindgen.plan.plain.parameters import Taken
from torchbindgen.plan.plain.terms import (
    Create,
    Declare,
    Evaluate,
    HeaderDefault,
    Member,
    Statement,
    Symbol,
    Term,
    call_on,
    operation,
)
from torchbindgen.plan.plain.types import Inexpressible, Types
from torchbindgen.plan.types.options import options_of

_NEEDS_PYTHON = "an override runs Python around it, and plain pybind11 has none"


class LambdaArguments:
    def __init__(self, types: Types, overload: Overload) -> None:
        self.types = types
        self.declared = {parameter.name: parameter for parameter in overload.parameters}
        self.taken: dict[str, Taken] = {}
        self.statements: list[Statement] = []  # that must come before the call
        self.names: dict[str, Typed] = {}  # what a guard can read
        self.guards: list[Refuse] = []
        self._assigned: dict[str, Expression] = {}
        for step in (*overload.before, *overload.after):
            match step:
                case Refuse():
                    self.guards.append(step)
                case Assign(name, value):
                    self._assigned[name] = value
                case RequireOptions(name=name, is_aliased=True):
                    self._assigned[OPTIONS] = Name(name)
                case RequireOptions() | AcceptOnly() | MoveModule():
                    pass  # pybind11 checks types, and `in_order` drops what C++ lacks
                case _:
                    raise Inexpressible(_NEEDS_PYTHON)

    def in_order(self) -> list[Taken]:
        """The arguments that reach C++. Any after one that does not are keyword-only."""
        ordered: list[Taken] = []
        by_keyword = has_default = False
        for name in self.declared:
            taken = self.taken.get(name)
            if taken is None:
                by_keyword = True
                continue
            by_keyword |= has_default and taken.keyword.default is None
            has_default |= taken.keyword.default is not None
            if by_keyword:
                keyword = replace(taken.keyword, kind="keyword")
                taken = replace(taken, keyword=keyword, stub=replace(taken.stub, kind="keyword"))
            ordered.append(taken)
        return ordered

    def match(self, native: Native, given: Sequence[Expression]) -> Iterator[Expression]:
        """A value for each of the native's parameters, as if no options were taken apart."""
        remaining = iter(given)
        for parameter in native.parameters:
            if parameter.passing != "assembled":
                yield next(remaining)
                continue
            values = [(each.parameter.name, next(remaining)) for each in parameter.values]
            is_whole = all(isinstance(value, ReadOption) for _, value in values)
            yield Name(OPTIONS) if is_whole else NewOptions("", tuple(values))

    def value(self, native: NativeParameter, given: Expression, default: str | None) -> Term:
        """`default` is the header's."""
        self._check_passing(native)
        if isinstance(given, Name) and isinstance(self._assigned.get(given.dotted), NewOptions):
            given = self._assigned[given.dotted]
        fallback: Term | None = HeaderDefault(native.type, default) if default else None
        if native.passing == "output":
            fallback = Create(native.type, (), "braces")
        if isinstance(given, NewOptions):
            return self._options(native.type, dict(given.keywords))
        name = _parameter_name(given)
        if name not in self.declared:
            if fallback and isinstance(given, Constant | Name):  # the twin lacks it
                return fallback
            raise Inexpressible(_NEEDS_PYTHON)
        taken = self._take(given, native.type, native.takes_none, native.passing == "written")
        value = taken.value()
        if taken.may_be_absent:
            if fallback is None:
                raise Inexpressible(f"C++ has no default for `{name}`")
            value = operation("?", taken.variable, value, fallback)
        self.names[name] = Typed(value, native.type)
        return value

    def assignments(self, target: Term, cpp: CppType, values: dict[str, Expression]) -> None:
        """Sets the options of a new object, or the fields that `values` name."""
        conversions = self.types.conversions
        options = {each.name: each.option for each in options_of(conversions, cpp).values()}
        for name, given in values.items():
            if given == OMITTED:
                continue
            if name in options:
                value, when = self._setting(given, options[name].type)
                self.statements.append(Evaluate(call_on(target, options[name].name, value), when))
                continue
            member, field_type = self._field(cpp, name)
            value, when = self._setting(given, field_type)
            if not self.types.is_assignable(field_type):
                if field_type.name not in known.CONTAINERS:
                    raise Inexpressible(f"C++ cannot assign to `{member}`")
                value = Create(field_type, (value,))  # which is moved in, whatever its elements are
            self.statements.append(Evaluate(operation("=", Member(target, member), value), when))

    def visible(self) -> dict[str, Typed]:
        """The names that an override's code can use, with its further names for options."""
        names = dict(self.names)
        for name, value in self._assigned.items():
            if isinstance(value, Name) and value.dotted in names:
                names[name] = names[value.dotted]
            elif isinstance(value, ReadOption) and OPTIONS in names:
                whole = names[OPTIONS]
                for each in options_of(self.types.conversions, whole.type).values():
                    if each.name == value.name:
                        names[name] = Typed(call_on(whole.term, each.option.name), each.option.type)
        return names

    def _check_passing(self, native: NativeParameter) -> None:
        if native.passing == "buffer":
            raise Inexpressible(
                "a pointer with a length needs checks that plain pybind11 does not make"
            )
        if native.passing not in ("read", "written", "moved", "omissible", "assembled", "output"):
            raise Inexpressible(f"plain pybind11 cannot pass `{native.name}` ({native.passing})")
        cpp = native.type
        is_seen = self.types.is_object(cpp) or self.types.conversions.is_shared(cpp)
        if native.passing == "written" and not (is_seen or cpp.name in known.INPUTS):
            raise Inexpressible(f"C++ would change a copy of `{native.name}`, unseen by Python")

    def _take(
        self, given: Expression, cpp: CppType, takes_none: bool, is_mutable: bool = False
    ) -> Taken:
        name = _parameter_name(given)
        if name not in self.taken:
            self.taken[name] = parameters.take(
                self.types,
                self.declared[name],
                cpp,
                takes_none=takes_none,
                none_is_absent=isinstance(given, OrElse),
                is_mutable=is_mutable,
            )
        return self.taken[name]

    def _setting(self, given: Expression, cpp: CppType) -> tuple[Term, Term | None]:
        """The value, and the condition under which there is one."""
        if isinstance(given, Constant):
            return parameters.constant(self.types, cpp, given), None
        if _parameter_name(given) not in self.declared:
            raise Inexpressible(_NEEDS_PYTHON)
        taken = self._take(given, cpp, takes_none=self.types.conversions.of(cpp).nullable)
        if taken.may_be_absent:
            return taken.value(), taken.variable
        self.names[taken.keyword.name] = Typed(taken.value(), cpp)
        return taken.value(), None

    def _options(self, cpp: CppType, values: dict[str, Expression]) -> Term:
        options = options_of(self.types.conversions, cpp)
        certain = {
            key: option
            for key, option in options.items()
            if isinstance(given := values.get(option.name), Name)
            and given.dotted in self.declared
            and self.declared[given.dotted].default != OMITTED
        }

        def required(constructor: Routine) -> list[str]:
            return [p.name for p in constructor.parameters if p.default is None]

        constructors = self.types.inventory.classes[cpp].constructors
        usable = [each for each in constructors if set(required(each)) <= certain.keys()]
        if not usable:
            raise Inexpressible(f"its arguments suit no constructor of {cpp}")
        first = [certain[name] for name in required(usable[0])]
        arguments = tuple(self._setting(values[each.name], each.option.type)[0] for each in first)
        self.statements.append(Declare(OPTIONS, Create(cpp, arguments)))
        done = {each.name for each in first}
        rest = {name: value for name, value in values.items() if name not in done}
        self.assignments(Symbol(OPTIONS), cpp, rest)
        self.names[OPTIONS] = Typed(Symbol(OPTIONS), cpp)
        return Symbol(OPTIONS)

    def _field(self, cpp: CppType, python: str) -> tuple[str, CppType]:
        for each in self.types.public_fields(cpp):
            if each.name == python:
                return each.field.name, each.field.type.decayed
        raise Inexpressible(f"plain pybind11 cannot set `{python}`")


def _parameter_name(given: Expression) -> str:
    inner = given.value if isinstance(given, OrElse) else given
    return inner.dotted if isinstance(inner, Name) else ""

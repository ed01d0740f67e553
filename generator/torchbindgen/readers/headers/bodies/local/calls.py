"""Takes a call apart, whatever its syntax, and finds the user's functions that it may run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from clang.cindex import Cursor, CursorKind, TypeKind

from torchbindgen.readers.headers.bodies.facts import CallTarget, default_construction
from torchbindgen.readers.headers.bodies.local import library
from torchbindgen.readers.headers.bodies.local.shapes import Shape, shape_of
from torchbindgen.readers.headers.bodies.local.syntax import REFERENCES, Node, full_name
from torchbindgen.readers.headers.libclang import cursors, queries
from torchbindgen.readers.headers.libclang.cursors import kind

FUNCTIONS = frozenset(
    {*cursors.METHODS, CursorKind.FUNCTION_DECL, CursorKind.CONSTRUCTOR, CursorKind.DESTRUCTOR}
)


@dataclass(frozen=True)
class Target:
    callee: CallTarget
    function: Cursor | None  # None if only its name is known, or the compiler writes it
    arguments: Sequence[Node | None]  # by parameter; None for one that a library supplies
    constructs: bool = False

    def parameter(self, index: int) -> Shape | None:
        return parameter_shape(self.function, index)


class CallSite:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.receiver: Node | None = None  # None also for an implicit `this`
        self.is_method = False
        self.named: Node | None = None  # the expression that names the function
        self.arguments = list(node.operands)
        self.name = ""
        found = node.declaration
        self.candidates = [found] if found is not None and kind(found) in FUNCTIONS else []
        count = queries.argument_count(node.cursor)
        self.is_construction = not 0 <= count < len(node.operands)
        if not self.is_construction:
            self._take_apart(count)
        self.function = self.candidates[0] if self.candidates else None

    def _take_apart(self, count: int) -> None:
        operands = self.node.operands
        # An operator's name stands after its first operand.
        is_operator = len(operands) > 1 and _is_operator(operands[1])
        named = operands[1] if is_operator else operands[0]
        others = [each for each in operands if each is not named]
        self.arguments = others[len(others) - count :]
        if named.kind not in REFERENCES or named.local is not None or named.lasting:
            self.name, self.receiver, self.is_method = "operator()", named, True
            self.candidates = []
            return
        self.named, self.name = named, named.name
        for child in named.children:
            if child.kind == CursorKind.OVERLOADED_DECL_REF:
                self.candidates = [
                    f for f in cursors.overloads(child.cursor) if kind(f) in FUNCTIONS
                ]
        if named.kind == CursorKind.MEMBER_REF_EXPR:
            self.is_method, self.receiver = True, next(iter(named.operands), None)
        elif is_operator and self.candidates and is_member(self.candidates[0]):
            self.is_method, self.receiver = True, self.arguments.pop(0)

    @property
    def operands(self) -> list[Node]:
        return [self.receiver, *self.arguments] if self.receiver else self.arguments

    @cached_property
    def is_own(self) -> bool:
        """Whether it surely calls a function that the user wrote, other than a lambda."""
        is_lambda = self.receiver is not None and self.receiver.shape.is_closure
        if is_lambda or not self.candidates or self.is_copy:
            return False
        return not any(map(cursors.is_in_system_header, self.candidates))

    @cached_property
    def is_copy(self) -> bool:
        """Whether it is a constructor or an assignment that the compiler writes."""
        is_special = self.is_construction or self.name == "operator="
        if not is_special or self.function is None or len(self.arguments) != 1:
            return False
        return bool(self.function.is_default_method())

    @cached_property
    def scope(self) -> str:
        """The qualified name of the function's class or namespace."""
        return full_name(self.function.semantic_parent) if self.function is not None else ""

    @cached_property
    def object(self) -> Shape | None:
        """The type of what a method is called on."""
        if self.receiver is not None:
            shape = self.receiver.shape
            return shape.target if shape.is_pointer else shape
        if self.is_method and self.function is not None:
            return shape_of(self.function.semantic_parent.type)
        return None

    @property
    def is_const(self) -> bool:
        return bool(self.candidates) and all(each.is_const_method() for each in self.candidates)

    @property
    def gives_reference(self) -> bool:
        if self.function is None:
            return self.name in library.ACCESSORS
        return shape_of(self.function.result_type).is_reference

    def changes(self, argument: Node) -> bool:
        """Whether it takes this argument by a reference or a pointer that is not const."""
        index = self.arguments.index(argument)
        shapes = [t.parameter(i) for t in self.targets for i in _positions(argument, t.arguments)]
        if self.function is None and self.name not in library.LOOKUPS:
            return any(shape is None or is_mutable(shape) for shape in shapes)
        if self.function is not None and not self.is_own and not self.is_copy:
            # A library's `Args&&...` only passes on, even where it is deduced as `int&`.
            written = parameter_shape(cursors.template_of(self.function) or self.function, index)
            passes_on = written is None or written.type.spelling.endswith(("&&", "&&..."))
            shapes += [] if passes_on else [parameter_shape(self.function, index)]
        return any(shape is not None and is_mutable(shape) for shape in shapes)

    @cached_property
    def made(self) -> Shape | None:
        """The user's class that it constructs, itself or as `make_shared` and holders do."""
        result, found = self.node.shape, None
        if self.is_construction and result.pointee is None:
            found = None if self.is_copy else result
        elif self.is_construction and any(each.name == "ModuleHolder" for each in result.lineage):
            given = [each.shape for each in self.arguments]
            is_handle = len(given) == 1 and (given[0].pointee or given[0].kind == TypeKind.NULLPTR)
            is_copy = is_handle and (given[0].pointee or result.pointee) is result.pointee
            found = None if is_copy else result.pointee
        elif self.name in library.MAKERS and result.arguments:
            found = result.arguments[0]
        elif self.name in library.EMPLACING and self.object and self.object.arguments:
            found = self.object.arguments[-1]
        return found if found is not None and found.own_class is not None else None

    @cached_property
    def targets(self) -> list[Target]:
        return list(self._targets())

    def _targets(self) -> Iterator[Target]:
        function, arguments = self.function, self.arguments
        if self.made is not None:
            is_exact = self.is_own and self.made is self.node.shape and function is not None
            if is_exact and function is not None and _is_written(function):
                yield Target(CallTarget(key_of(function)), function, arguments, constructs=True)
            else:
                is_keyed = self.is_method and self.object and self.object.name in library.MAPS
                yield from constructions(self.made, arguments[1:] if is_keyed else arguments)
        elif self.is_construction or self.is_copy:
            return
        elif self.name == "operator()" and self.object and not self.is_own:
            yield from _methods(self.object.pointee, "forward", arguments)
            if function is None:
                yield from _methods(self.object, "operator()", arguments)
        elif self.name == "apply" and function and self.scope == "torch::autograd::Function":
            owners = shape_of(function.semantic_parent.type).arguments
            yield from _methods(owners[0] if owners else None, "forward", [None, *arguments])
        elif function is None and self.name:
            yield Target(CallTarget(self.name, "name"), None, arguments)
        elif not (self.object and self.object.is_closure):
            for each in self.candidates:
                is_unresolved = self.node.shape.is_open
                if each.is_virtual_method() and (
                    is_unresolved or queries.is_dynamic(self.node.cursor)
                ):
                    yield Target(CallTarget(key_of(each), "virtual"), each, arguments)
                elif not cursors.is_in_system_header(each):
                    yield Target(CallTarget(key_of(each)), each, arguments)


def key_of(function: Cursor) -> str:
    return str(pattern_of(function).get_usr())


def pattern_of(function: Cursor) -> Cursor:
    """The declaration in the template that this was made from, or itself."""
    while (template := cursors.template_of(function)) is not None:
        function = template
    return function


def is_member(function: Cursor) -> bool:
    scope = kind(function.semantic_parent)
    return scope != CursorKind.TRANSLATION_UNIT and scope not in cursors.NAMESPACES


def is_mutable(parameter: Shape) -> bool:
    return (parameter.is_reference or parameter.is_pointer) and not parameter.target.is_const


def parameter_shape(function: Cursor | None, index: int) -> Shape | None:
    types = cursors.argument_types(function.type.get_canonical()) if function is not None else []
    return shape_of(types[index]) if index < len(types) else None


def constructions(made: Shape, arguments: Sequence[Node]) -> Iterator[Target]:
    """The constructors that might take these arguments, inherited ones too."""
    if made.own_class is None:
        return
    found = [
        Target(CallTarget(key_of(each)), each, arguments, constructs=True)
        for shape in made.lineage
        if shape.own_class is not None and arguments
        if shape is made or cursors.children(made.own_class, CursorKind.USING_DECLARATION)
        for each in cursors.children(shape.own_class, *FUNCTIONS)
        if cursors.is_constructor(each) and _might_take(each, arguments)
    ]
    yield from found
    if not found:
        key = default_construction(made.own_class.get_usr())
        yield Target(CallTarget(key), None, (), constructs=True)


def required_count(function: Cursor) -> int:
    """How many of its parameters have no default."""
    return sum(not queries.has_initialiser(each) for each in cursors.parameters(function))


def _might_take(constructor: Cursor, arguments: Sequence[Node]) -> bool:
    if constructor.is_default_method() or constructor.is_deleted_method():
        return False
    if constructor.is_copy_constructor() or constructor.is_move_constructor():
        given = arguments[0].shape.own_class
        return len(arguments) == 1 and given is not None and given == constructor.semantic_parent
    if kind(constructor) == CursorKind.FUNCTION_TEMPLATE:
        return True
    return required_count(constructor) <= len(arguments) <= len(cursors.parameters(constructor))


def _methods(owner: Shape | None, name: str, arguments: Sequence[Node | None]) -> Iterator[Target]:
    """The overloads in the nearest of the user's classes that has this name."""
    if not owner:
        return
    for shape in owner.lineage:
        members = cursors.children(shape.own_class, *FUNCTIONS) if shape.own_class else []
        if found := [each for each in members if each.spelling == name]:
            yield from (
                Target(CallTarget(key_of(each), "virtual"), each, arguments) for each in found
            )
            return


def _is_written(constructor: Cursor) -> bool:
    """Whether the class spells the constructor out: it is not implicit, defaulted or inherited."""
    pattern = pattern_of(constructor)
    if constructor.is_default_method():
        return False
    written = cursors.children(pattern.semantic_parent, *FUNCTIONS)
    return any(each.canonical == pattern.canonical for each in written)


def _is_operator(node: Node) -> bool:
    is_name = node.kind == CursorKind.DECL_REF_EXPR and node.local is None
    return is_name and node.name.startswith("operator") and not node.name.isidentifier()


def _positions(argument: Node, arguments: Sequence[Node | None]) -> list[int]:
    return [index for index, each in enumerate(arguments) if each is argument]

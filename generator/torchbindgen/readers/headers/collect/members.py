"""Reads single routines and fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from clang.cindex import Cursor, CursorKind, RefQualifierKind, Type, TypeKind

from torchbindgen.model.cpp_type import ARRAY, POINTER, UNKNOWN, VOID, CppType
from torchbindgen.model.identifiers import is_identifier
from torchbindgen.model.spec import Field, Parameter, Routine, Source, Variable
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.files import USER, FileIndex
from torchbindgen.readers.headers.libclang.naming import declaration_of, spell, type_kind
from torchbindgen.readers.headers.probes.defaults import default_of

SOURCES: tuple[Source, ...] = ("header",)

_SIZE_OF_DEPENDENT_TYPE = -3


class MemberReader:
    def __init__(self, files: FileIndex, redeclarations: Mapping[str, Sequence[Cursor]]) -> None:
        self._files = files
        self._redeclarations = redeclarations

    def routine(self, cursor: Cursor) -> Routine:
        written = cursors.as_written(cursor)
        later = self._redeclarations.get(written.get_usr(), ())
        is_template = kind(cursor) == CursorKind.FUNCTION_TEMPLATE
        is_constructor = cursors.is_constructor(cursor)
        read_type = _unless_dependent if is_template else spell
        signature = cursor.type.get_canonical()
        types = cursors.argument_types(signature)
        declared = [cursors.parameters(declaration) for declaration in (written, *later)]
        if len(declared[0]) != len(types):  # a parameter pack was expanded
            declared = [cursors.parameters(cursor)]
        parameters = tuple(
            _parameter(read_type(clang_type), versions, cursor, with_default=not is_template)
            for clang_type, *versions in zip(types, *declared, strict=False)
        )
        is_users = self._files.origin(written) in USER
        if is_users and not is_template:
            parameters = _with_lengths(parameters, [cursors.parameters(cursor), *declared])
        overridable = cursor.is_virtual_method() and is_users
        return Routine(
            name="" if is_constructor else cursor.spelling,
            parameters=parameters,
            returns=VOID if is_constructor else read_type(signature.get_result()),
            const=cursor.is_const_method(),
            static=cursor.is_static_method(),
            virtual=cursor.is_virtual_method(),
            pure=cursor.is_pure_virtual_method(),
            final=overridable and cursors.is_final(written),
            noexcept=overridable and cursors.is_noexcept(cursor),
            lvalue_qualified=overridable
            and signature.get_ref_qualifier() == RefQualifierKind.LVALUE,
            converting=is_users and _is_converting(cursor),
            unsupported=_unsupported(cursor),
            symbol="" if is_template or self._is_defined(cursor, later) else cursor.mangled_name,
            usr=written.get_usr(),
            sources=SOURCES,
            doc=next(filter(None, map(self._files.doc, (written, *later))), ""),
        )

    def fields(self, cursor: Cursor, written: Cursor) -> Iterator[Field]:
        """The field, or those of an anonymous union. `written` is its declaration in a template."""
        record = declaration_of(cursor.type)
        if is_identifier(cursor.spelling):
            yield Field(
                name=cursor.spelling,
                type=_value_type(cursor),
                default=default_of(written, cursor),
                access=cursors.access(cursor.semantic_parent if _is_enumerator(cursor) else cursor),
                static=kind(cursor) != CursorKind.FIELD_DECL,
                symbol=_variable_symbol(cursor),
                unsupported="bit-field" if cursor.is_bitfield() else None,
                sources=SOURCES,
                doc=self._files.doc(written),
            )
        elif record is not None:
            reason = f"anonymous {'union' if kind(record) == CursorKind.UNION_DECL else 'struct'}"
            for member in record.type.get_fields():
                for field in self.fields(member, member):
                    # Of several reasons, the one that restricts the field most stays.
                    is_kept = field.unsupported in ("bit-field", "anonymous union")
                    yield replace(
                        field,
                        access=cursors.access(cursor),
                        unsupported=field.unsupported if is_kept else reason,
                    )

    def variable(self, name: str, cursor: Cursor) -> Variable:
        is_template = cursors.is_variable_template(cursor)
        cpp = UNKNOWN if is_template else _value_type(cursor)
        is_internal = not cursors.has_external_linkage(cursor)
        if is_internal and cpp.name == POINTER and cpp.args[0].const:
            cpp = replace(cpp, const=True)  # `static const char* kName` is meant as a constant
        is_local = is_internal and not (cpp.const or cpp.is_reference or cpp.name in (ARRAY, "?"))
        reason = "static, so each source has its own" if is_local else None
        return Variable(
            name=cursor.spelling,
            cpp=CppType(name),
            type=cpp,
            unsupported="template" if is_template else reason,
            symbol=_variable_symbol(cursor),
            header=self._files.header(cursor),
            sources=SOURCES,
            doc=self._files.doc(cursor),
        )

    def _is_defined(self, cursor: Cursor, later: Sequence[Cursor]) -> bool:
        """Whether a call needs no symbol from a library or a source file."""
        written = cursors.as_written(cursor)
        if cursor.is_pure_virtual_method() or written.is_default_method():
            return True
        if self._files.origin(written) in USER:
            return cursor.get_definition() is not None or written.get_definition() is not None
        # libtorch's bodies were skipped. A member is redeclared only to define it.
        if kind(cursor) != CursorKind.FUNCTION_DECL:
            return bool(later) or cursors.is_inline_function(written)
        return any(map(cursors.is_inline_function, (cursor, *later)))


def _is_enumerator(cursor: Cursor) -> bool:
    return bool(kind(cursor) == CursorKind.ENUM_CONSTANT_DECL)


def _value_type(cursor: Cursor) -> CppType:
    """An anonymous enum cannot be named, so its values have the type that underlies it."""
    if _is_enumerator(cursor):
        return replace(spell(cursor.semantic_parent.enum_type), const=True)
    return spell(cursor.type)


def _variable_symbol(cursor: Cursor) -> str:
    is_declared_only = kind(cursor) == CursorKind.VAR_DECL and cursor.get_definition() is None
    return str(cursor.mangled_name) if is_declared_only else ""


def _parameter(
    cpp: CppType, versions: Sequence[Cursor], routine: Cursor, with_default: bool
) -> Parameter:
    """Any one of a routine's declarations may be the one with the name or the default."""
    defaults = (default_of(version, routine) for version in versions)
    default = next(filter(None, defaults), None)
    return Parameter(
        name=next((version.spelling for version in versions if version.spelling), ""),
        type=cpp,
        default=default if with_default or cpp != UNKNOWN else default and "?",
    )


def _with_lengths(
    parameters: Sequence[Parameter], declarations: Sequence[Sequence[Cursor]]
) -> tuple[Parameter, ...]:
    """`int size[2]` is a pointer in the function's type. Only a declaration shows the 2."""
    lengths: dict[int, int] = {}
    for declared in declarations:
        for index, cursor in enumerate(declared):
            array = cursor.type.get_canonical()
            if type_kind(array) == TypeKind.CONSTANTARRAY:
                lengths[index] = max(lengths.get(index, 0), array.element_count)
    return tuple(replace(each, length=lengths.get(i)) for i, each in enumerate(parameters))


def _is_converting(routine: Cursor) -> bool:
    is_constructor = kind(routine) == CursorKind.CONSTRUCTOR
    return (
        is_constructor and routine.is_converting_constructor() and not cursors.is_variadic(routine)
    )


def _unless_dependent(clang_type: Type) -> CppType:
    cpp = spell(clang_type)
    return UNKNOWN if cpp == UNKNOWN or clang_type.get_size() == _SIZE_OF_DEPENDENT_TYPE else cpp


def _unsupported(routine: Cursor) -> str | None:
    if kind(routine) == CursorKind.FUNCTION_TEMPLATE:
        return "template"
    if cursors.is_variadic(routine):
        return "variadic"
    if routine.type.get_canonical().get_ref_qualifier() == RefQualifierKind.RVALUE:
        return "rvalue-qualified"
    if cursors.is_consteval(routine):
        return "consteval"
    return None

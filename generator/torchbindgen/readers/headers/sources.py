"""Reads each bound source by itself, and makes one part of them all."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.fingerprints import digest
from torchbindgen.model.project import language_of
from torchbindgen.model.spec import Class, Function, Parameter, Routine, Spec, Variable
from torchbindgen.readers.headers.cache import InputChecksums, cached
from torchbindgen.readers.headers.collect.assembly import types_in
from torchbindgen.readers.headers.collect.collector import Collector
from torchbindgen.readers.headers.collect.part import Part
from torchbindgen.readers.headers.collect.source_part import SourcePart, read_source
from torchbindgen.readers.headers.libclang.diagnostics import explain, summary
from torchbindgen.readers.headers.libclang.parsing import Parser
from torchbindgen.readers.headers.libclang.precompiled import PrecompiledHeader
from torchbindgen.readers.headers.libclang.units import Clang
from torchbindgen.readers.headers.probes.defaults import OPAQUE, failing_defaults
from torchbindgen.readers.headers.probes.requested import instantiate
from torchbindgen.readers.headers.request import HeaderRequest, LeftOut, place_key


class SourceReader:
    def __init__(self, request: HeaderRequest, precompiled: PrecompiledHeader, cache: Path) -> None:
        self.inputs: InputChecksums = {}
        self.left_out: list[LeftOut] = []
        self._parts: list[SourcePart] = []
        self._unusable: dict[CppType, str] = {}  # the types that the bindings see in another way
        for source in request.bound_sources:
            found, inputs = _read(request, source, precompiled, cache)
            self.inputs |= inputs
            if isinstance(found, LeftOut):
                self.left_out.append(found)
            else:
                self._parts.append(found)

    @property
    def headers(self) -> list[Path]:
        """The headers that declare the types in the signatures of the sources' functions."""
        types = (each for part in self._parts for each in part.in_headers.values())
        return list(dict.fromkeys(header for each in types for header in each.headers))

    @property
    def in_libtorch(self) -> set[CppType]:
        return {cpp for part in self._parts for cpp in part.in_libtorch}

    def add_header_types(self, parser: Parser, collector: Collector) -> None:
        """Has those types read, from the headers as the bindings will include them."""
        wanted = [pair for part in self._parts for pair in part.in_headers.items()]
        found = instantiate(parser, list(dict.fromkeys(cpp for cpp, _ in wanted)))
        for cpp, seen in wanted:
            cursor = found[cpp]
            if lost := [header for header in seen.headers if header not in parser.headers]:
                self._unusable[cpp] = f"it uses {cpp} from {lost[0].name}, which was left out"
            elif isinstance(cursor, str):
                continue
            elif seen.size >= 0 and seen.size != cursor.type.get_size():
                self._unusable[cpp] = f"it uses {cpp}, whose size depends on its source's macros"
            else:
                collector.add(cursor)

    def joined_to(self, headers: Part, parser: Parser) -> Part:
        """The headers' part with all that the sources add. `parser` has those headers."""
        records = dict(headers.records)
        others = dict(headers.others)
        for each in self._parts:
            records = {**each.part.records, **records}
        own_types = {cpp for each in self._parts for cpp in _types_of(each.part)}
        for spec in self._merged(parser, own_types):
            first = others.get(spec.cpp)
            if isinstance(spec, Function) and isinstance(first, Function):
                others[spec.cpp] = _with_overloads_of(first, spec)
            elif spec.cpp not in records and (first is None or _is_incomplete(first)):
                others[spec.cpp] = spec
        for spec in _conflicts([headers, *(each.part for each in self._parts)]):
            records.pop(spec.cpp, None)
            others[spec.cpp] = spec
        whole = headers
        for each in self._parts:
            whole = whole.joined(Part(traits=each.part.traits, aliases=each.part.aliases))
        return replace(whole, records=records, others=others)

    def _merged(self, parser: Parser, own_types: Collection[CppType]) -> Iterator[Spec]:
        """A function may be there several times, with the overloads of each source."""
        specs = [spec for each in self._parts for spec in each.part.others.values()]
        specs = [self._with_declarations(s) if isinstance(s, Function) else s for s in specs]
        routines = [each for s in specs if isinstance(s, Function) for each in s.overloads]
        defaults = [(p.type, p.default) for each in routines for p in each.parameters if p.default]
        unseen = failing_defaults(parser, defaults)

        def checked(routine: Routine) -> Routine:
            # The bindings include the source of a function that names its types.
            is_included = any(cpp in own_types for cpp in types_in([routine]))
            parameters = (
                replace(each, default=None)
                if not is_included
                and (each.default == OPAQUE or (each.type, each.default) in unseen)
                else each
                for each in routine.parameters
            )
            reason = routine.unsupported or self._why_unusable(types_in([routine]))
            return replace(routine, parameters=tuple(parameters), unsupported=reason)

        for spec in specs:
            if isinstance(spec, Function):
                yield replace(spec, overloads=tuple(map(checked, spec.overloads)))
            elif isinstance(spec, Variable):
                reason = self._why_unusable(node.decayed for node in spec.type.walk())
                yield replace(spec, unsupported=spec.unsupported or reason)
            else:
                yield spec

    def _why_unusable(self, types: Iterable[CppType]) -> str | None:
        return next(filter(None, map(self._unusable.get, types)), None)

    def _with_declarations(self, function: Function) -> Function:
        overloads = list(function.overloads)
        for index, routine in enumerate(function.overloads):
            for part in self._parts:
                declared = part.declared.get(routine.symbol)
                if declared and _types(declared) == _types(routine):
                    overloads[index] = _completed(overloads[index], declared)
        doc = next((each.doc for each in overloads if each.doc), "")
        return replace(function, overloads=tuple(overloads), doc=doc)


def _read(
    request: HeaderRequest, source: Path, precompiled: PrecompiledHeader, cache: Path
) -> tuple[SourcePart | LeftOut, InputChecksums]:
    """Each source has its own cache entry, so that an edit costs no parse of the others."""
    alone = HeaderRequest(request.flags_of(source), request.frontend, headers=(source,))

    def read() -> tuple[tuple[SourcePart | LeftOut, InputChecksums], InputChecksums]:
        parser = Parser(alone, Clang(alone.flags, precompiled))
        unit, faults = parser.parse_source()
        found: SourcePart | LeftOut
        if not faults:
            found = read_source(alone, source.resolve(), parser, unit)
        elif language_of(source) == "cuda":  # it may be left out of the build as well
            found = LeftOut(source, summary(faults[0]))
        else:
            raise explain(faults)
        return (found, parser.inputs), parser.inputs

    if not source.is_file():
        raise UserError("no such file", source)
    key = digest(place_key(alone.flags), source, source.resolve())
    return cached(cache / f"{key}.source", precompiled.identity, read)


def _completed(routine: Routine, declared: Routine) -> Routine:
    def completed(own: Parameter, other: Parameter) -> Parameter:
        return replace(
            own,
            name=own.name or other.name,
            default=own.default or other.default,
            length=own.length or other.length,
        )

    parameters = tuple(map(completed, routine.parameters, declared.parameters))
    return replace(routine, parameters=parameters, doc=routine.doc or declared.doc)


def _with_overloads_of(first: Function, later: Function) -> Function:
    known = {(each.name, _types(each)) for each in first.overloads}
    new = [each for each in later.overloads if (each.name, _types(each)) not in known]
    if not new:
        return first
    return replace(
        first,
        overloads=(*first.overloads, *new),
        source=first.source or later.source,
        doc=first.doc or later.doc,
    )


def _types(routine: Routine) -> tuple[CppType, ...]:
    return tuple(parameter.type for parameter in routine.parameters)


def _is_incomplete(spec: Spec) -> bool:
    return isinstance(spec, Class) and spec.incomplete


def _types_of(part: Part) -> Mapping[CppType, Spec]:
    """The classes and enums that it defines."""
    specs = [*(record.spec for record in part.records.values()), *part.others.values()]
    types = (spec for spec in specs if not isinstance(spec, Function | Variable))
    return {spec.cpp: spec for spec in types if not _is_incomplete(spec)}


def _conflicts(parts: Sequence[Part]) -> Iterator[Class]:
    """A name has one meaning in Python, and in the bindings' C++."""
    first: dict[CppType, Spec] = {}
    for part in parts:
        for cpp, spec in _types_of(part).items():
            other = first.setdefault(cpp, spec)
            if replace(spec, header=other.header) != other:
                yield Class(
                    name=other.name,
                    cpp=cpp,
                    header=other.header,
                    sources=other.sources,
                    unsupported=f"{other.header} and {spec.header} define it differently; "
                    "rename one, or put it in an unnamed namespace",
                )

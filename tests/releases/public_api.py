"""Lists a package's public names and signatures, one class or function to a paragraph.

To record a release: python tests/releases/public_api.py PACKAGE > PACKAGE.txt
"""

import ast
import importlib
import inspect
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
EMPTY = inspect.Parameter.empty
ABSTRACT = "(*args, **kwargs)"  # of a method that only raises


@cache
def _stub(module_name):
    """The definitions in a module's stub; none for the runtime, whose source is typed."""
    path = Path(sys.modules[module_name].__file__).with_suffix(".pyi")
    return ast.parse(path.read_text()).body if path.exists() else []


def _named(body, name):
    return [node for node in body if getattr(node, "name", None) == name]


def _printed(function):
    arguments = function.args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    text = ast.unparse(arguments)
    return f"({text.removeprefix('self').removeprefix(', /').removeprefix(', ')})"


def _from_source(function):
    source = inspect.getsource(inspect.unwrap(function))
    return _printed(ast.parse(inspect.cleandoc("\n" + source)).body[0])


def signatures(owner, name):
    """The overloads of a module's function or of a class's method, without annotations."""
    if isinstance(owner, ModuleType):
        found = [_printed(node) for node in _named(_stub(owner.__name__), name)]
        return list(dict.fromkeys(found)) or [_from_source(getattr(owner, name))]
    for cls in owner.__mro__[:-1]:
        if cls.__module__.partition(".")[0] == owner.__module__.partition(".")[0]:
            for node in _named(_stub(cls.__module__), cls.__name__):
                if methods := [m for m in _named(node.body, name) if not _is_property(m)]:
                    return list(dict.fromkeys(map(_printed, methods)))
            if not _stub(cls.__module__) and inspect.isfunction(method := vars(cls).get(name)):
                return [_from_source(method)]
    return []


def _is_property(function):
    decorators = map(ast.unparse, function.decorator_list)
    return any(text == "property" or text.endswith(".setter") for text in decorators)


def members(cls):
    """Public attributes that the package gives a class, as opposed to torch or Python."""
    package, names = cls.__module__.partition(".")[0], {"__init__"}
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] == package:
            for node in _named(_stub(base.__module__), base.__name__):
                for member in node.body:
                    target = getattr(member, "target", None) or getattr(member, "targets", [0])[0]
                    names.add(getattr(member, "name", None) or getattr(target, "id", "_"))
    return sorted(name for name in names if name == "__init__" or not name.startswith("_"))


def listing(module):
    for name in module.__all__:
        value, dotted = getattr(module, name), f"{module.__name__}.{name}"
        if isinstance(value, ModuleType):
            yield from listing(value)
        elif not isinstance(value, type):
            yield dotted + " | ".join(signatures(module, name))
        else:
            found = {member: signatures(value, member) for member in members(value)}
            plain = [member for member in found if not found[member] and member != "__init__"]
            found = {member: each for member, each in found.items() if each != [ABSTRACT]}
            yield " ".join([dotted, *plain])
            yield from (f"  {member}{' | '.join(each)}" for member, each in found.items() if each)


def parameters(signature):
    """Each as (name, kind, the default's source or EMPTY)."""
    arguments = ast.parse(f"def f{signature}: ...").body[0].args
    positional = [(a.arg, POSITIONAL[0]) for a in arguments.posonlyargs]
    positional += [(a.arg, POSITIONAL[1]) for a in arguments.args]
    named = positional + [(a.arg, "KEYWORD_ONLY") for a in arguments.kwonlyargs]
    variadic = [stars for stars, a in (("*", arguments.vararg), ("**", arguments.kwarg)) if a]
    missing = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*missing, *arguments.defaults, *arguments.kw_defaults]
    return [
        (name, kind, EMPTY if default is None else ast.unparse(default))
        for (name, kind), default in zip(named, defaults, strict=True)
    ] + [(stars, "VARIADIC", "...") for stars in variadic]


def accepts(new, old):
    """Whether every call that fits the old signature means the same under the new one."""
    new, old = parameters(new), parameters(old)
    unused = {parameter[0]: parameter for parameter in new}
    for position, (name, kind, default) in enumerate(old):
        at_position = new[position] if position < len(new) else None
        match = at_position if kind in POSITIONAL else unused.get(name)
        if match is None or (kind in POSITIONAL and match[1] not in POSITIONAL):
            return False
        if kind != POSITIONAL[0] and (match[0] != name or match[1] == POSITIONAL[0]):
            return False
        if default is not EMPTY and not _same_default(default, match[2]):
            return False
        unused.pop(match[0], None)
    return all(default is not EMPTY for _, _, default in unused.values())


def _same_default(old, new):
    """`...` stands for a default that only C++ knows."""
    return new is not EMPTY and ("..." in (old, new) or old == new)


def removals(recorded, package):
    """What a recorded listing has and the package no longer does."""
    owner = None
    for line in recorded.splitlines():
        head, bracket, rest = line.strip().partition("(")
        name, *attributes = head.split()
        if line.startswith(" "):
            parent, label = owner, f"{getattr(owner, '__name__', '')}.{name}"
        else:
            label, (_, *path, name) = name, name.split(".")
            parent = package
            for step in path:
                parent = getattr(parent, step, None)
            owner = getattr(parent, name, None)
        if not hasattr(parent, name):
            yield label
        elif bracket:
            present = signatures(parent, name)
            lost = (s for s in f"({rest}".split(" | ") if not any(accepts(p, s) for p in present))
            yield from (label + signature for signature in lost)
        else:
            yield from (f"{label}.{lost}" for lost in attributes if lost not in members(owner))


if __name__ == "__main__":
    print(*listing(importlib.import_module(sys.argv[1])), sep="\n")

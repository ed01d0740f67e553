"""Shortens the annotations of one stub, and collects the imports that they then need."""

import re
from collections import defaultdict

from torchbindgen.plan.output import PythonModule

# A string literal, which stays as it is, or a dotted name.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<![\w.])[^\W\d]\w*(?:\.\w+)+""")
_IMPORTED_BY_NAME = ("typing", "collections.abc")


class Imports:
    def __init__(self, full_name: str, module: PythonModule) -> None:
        self.modules: set[str] = set()
        self.names: dict[str, set[str]] = defaultdict(set)
        self._full_name = full_name
        # A method named `list` would hide the type from every annotation in its class.
        self._members: set[str] = set()
        for cls in module.classes:
            self._members |= {function.name for function in (*cls.functions, *cls.stub_functions)}
            self._members |= {attribute.name for attribute in cls.stub_attributes}
            self._members |= {name for name, _ in cls.nested}
        self._hidden = {*module.defined, *self._members}

    def short(self, annotation: str) -> str:
        return _TOKEN.sub(lambda match: self._short(match[0]), annotation)

    def _short(self, token: str) -> str:
        module, _, name = token.rpartition(".")
        if token[0] in "'\"" or module == "_rt":
            return token
        if module == self._full_name and name not in self._members:
            return name
        if module in ("builtins", *_IMPORTED_BY_NAME) and name not in self._hidden:
            if module != "builtins":
                self.names[module].add(name)
            return name
        self.modules.add(module)
        return token

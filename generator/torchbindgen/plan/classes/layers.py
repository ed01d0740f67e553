"""What ties one of libtorch's layers to its class in torch.nn."""

import ast
import builtins
from collections.abc import Iterator, Mapping

from torchbindgen.model.spec import Class
from torchbindgen.plan import names
from torchbindgen.plan.classes.constructors import Constructors
from torchbindgen.plan.classes.fields import Fields
from torchbindgen.plan.entities.decisions import CONSTRUCTOR
from torchbindgen.plan.entities.inventory import Entry, Inventory
from torchbindgen.plan.ir.cpp import WrappedForward
from torchbindgen.plan.ir.expressions import Code
from torchbindgen.plan.ir.python import OPTIONS, Difference, Twin

# `input` is a builtin too, but in a rule it is the argument.
_GLOBALS = frozenset({"torch", names.RUNTIME, *dir(builtins)}) - {"input"}


def plan_twin(
    inventory: Inventory,
    entry: Entry,
    constructors: Constructors,
    fields: Fields,
    attributes: Mapping[str, list[tuple[str, ...]]],
) -> Twin | None:
    cls = entry.twin or ""
    is_layer = names.is_libtorch(entry.spec.cpp) and not entry.decisions.whole.protocol
    known = {f"{cls}.forward", f"{cls}.__init__"} & inventory.request.twins.signatures.keys()
    if not (is_layer and known and cls == f"torch.nn.{entry.name}"):
        return None
    arguments: dict[str, str] = {}
    lacking = []
    holder = None  # the field that has the options
    for call in filter(None, (each.twin for each in constructors.bound)):
        cpp = call.options_parameter.type if call.options_parameter else None
        holder = next((p.name for p in fields.public if p.field.type.decayed == cpp), None)
        for theirs, ours in call.option_names.items():
            if any(path[1:] == (ours,) for path in attributes.get(theirs, ())):
                arguments[theirs] = theirs
            elif holder:  # a field has its name, as the tensor `bias` does
                arguments[theirs] = f"{holder}.{ours}"
        passed = [parameter for parameter, _ in call.by_parameter.values()]
        arguments |= {p.name: p.name for p in passed if p.name in attributes}
        arguments |= {parameter.name: parameter.name for parameter in call.kept}
        lacking += [(check.name, check.values) for check in call.checks]
    return Twin(
        cls=cls,
        arguments=tuple(arguments.items()),
        lacking=tuple(lacking),
        differences=tuple(_differences(entry, OPTIONS if OPTIONS in attributes else holder)),
    )


def _differences(entry: Entry, options_field: str | None) -> Iterator[Difference]:
    constructor, forward = entry.decisions.member(CONSTRUCTOR), entry.decisions.member("forward")
    for guard in (*constructor.differs, *constructor.warn):
        when = _part_about(OPTIONS, guard.when) if options_field else None
        yield Difference(when, guard.message, options_field)
    for guard in (*forward.differs, *forward.warn):
        yield Difference(_part_about("self", guard.when), guard.message)


def _part_about(name: str, condition: str) -> Code | None:
    """What a condition asks of the layer alone, so that it can be tested without a call.

    Of `output_size is not None and dilates(self)`, that is `dilates(self)`.
    """
    whole = ast.parse(condition.strip(), mode="eval").body
    is_conjunction = isinstance(whole, ast.BoolOp) and isinstance(whole.op, ast.And)
    terms = whole.values if isinstance(whole, ast.BoolOp) and is_conjunction else [whole]
    known = [term for term in terms if Code(ast.unparse(term)).names - _GLOBALS <= {name}]
    return Code(ast.unparse(ast.BoolOp(ast.And(), known))) if known else None


def library_forwards(inventory: Inventory, spec: Class) -> Iterator[WrappedForward]:
    """The forwards of the class and its bases whose bodies are in libtorch's library."""
    for owner in inventory.chain(spec):
        if not names.is_libtorch(owner.cpp):
            continue
        for routine in owner.methods:
            is_linked = routine.symbol and routine.symbol not in inventory.request.undefined
            if routine.name == "forward" and is_linked and not routine.unsupported:
                yield WrappedForward(owner.cpp, routine)

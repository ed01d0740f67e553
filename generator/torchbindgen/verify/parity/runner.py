"""Runs a suite of cases against a built package."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import Any

import torch

from torchbindgen.model.stored_form import suggestion
from torchbindgen.verify.parity.case_files import Case, Suite
from torchbindgen.verify.parity.comparison import Comparison, TwinRefused, describe
from torchbindgen.verify.parity.protocol import Side
from torchbindgen.verify.parity.results import Discrepancy, ParityStatus, Report, Result
from torchbindgen.verify.parity.snippets import snippet


def run_suite(suite: Suite, package: ModuleType, *, lenient: bool = False) -> Report:
    """A case that Python refuses is a UserError, or with `lenient` is skipped."""
    drawn: dict[str, Any] = {}
    with _repeatable():
        results = tuple(_run(case, suite, package, drawn, lenient) for case in suite.cases)
    return Report(package=package.__name__, torch_version=torch.__version__, results=results)


def is_bound(case: Case, package: ModuleType) -> bool:
    found: Any = package
    for step in case.name.split("."):
        found = getattr(found, step, None)
    return found is not None


@contextmanager
def _repeatable() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)


def _run(case: Case, suite: Suite, package: Any, drawn: dict[str, Any], lenient: bool) -> Result:
    twin_module = _twin_module(case)
    twin = _find(case, twin_module, case.twin.removeprefix(f"{twin_module.__name__}."))
    python = Side(twin, torch.nn, case.twin_args)
    cpp = Side(_find(case, package, case.name), getattr(package, "nn", torch.nn), case.args)
    if python.is_module != cpp.is_module:
        raise case.error("one of the pair is a class, and the other a function")
    comparison = Comparison(case, python, cpp, drawn)
    with warnings.catch_warnings(record=True) as caught, package.allow_differences() as met:
        warnings.simplefilter("always")
        try:
            comparison.run()
        except TwinRefused as error:
            if not lenient:
                raise case.error(f"{case.twin} does not take it: {error}") from None
            return Result(name=case.name, label=case.label, status="skipped", note=str(error))
        except Exception as error:
            # By name, as each package has its own copy of the class.
            if type(error).__name__ == "UnsupportedArgument":
                note = str(error)
                return Result(name=case.name, label=case.label, status="unsupported", note=note)
            failure = Discrepancy(aspect="error", where="", detail=describe(error))
            comparison.differences["error"] = failure
        warned = [str(w.message) for w in caught if w.category.__name__ == "ParityWarning"]
        child = comparison.first_child()
        differences = tuple(
            replace(
                difference,
                known=next((k.reason for k in suite.known if k.covers(case, aspect)), None),
                snippet=snippet(
                    comparison, difference, package.__name__, twin_module.__name__, bool(met)
                ),
            )
            for aspect, difference in comparison.differences.items()
        )
    return Result(
        name=case.name,
        label=case.label,
        status=_status(differences),
        differences=differences,
        warnings=tuple(dict.fromkeys([*met, *warned])),
        note=comparison.note,
        first_child=child,
    )


def _status(differences: tuple[Discrepancy, ...]) -> ParityStatus:
    """An error counts as a limit of C++ only once it is recorded: it may as well be a slip."""
    if not differences:
        return "equal"
    is_limit = all(d.aspect == "error" and d.known for d in differences)
    return "unsupported" if is_limit else "different"


def _twin_module(case: Case) -> ModuleType:
    name = "torch" if case.twin.startswith("torch.") else case.twin.rpartition(".")[0]
    if not name:
        raise case.error(f"the twin needs its module's name, as in 'models.{case.twin}'")
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise case.error(f"cannot import {name}: {describe(error)}") from None


def _find(case: Case, root: ModuleType, dotted: str) -> Any:
    found: Any = root
    for step in dotted.split("."):
        if not hasattr(found, step):
            names = [name for name in dir(found) if not name.startswith("_")]
            in_other_case = [name for name in names if name.lower() == step.lower()]
            hint = suggestion(step, in_other_case or names)
            raise case.error(f"there is no {root.__name__}.{dotted}; {hint}")
        found = getattr(found, step)
    is_class = isinstance(found, type)
    if not (issubclass(found, torch.nn.Module) if is_class else callable(found)):
        raise case.error(f"{root.__name__}.{dotted} is neither a module's class nor a function")
    return found

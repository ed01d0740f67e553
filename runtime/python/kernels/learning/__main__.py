"""`python -m PACKAGE._runtime.kernels.learning STEP FOLDER` does one step of `learn`.

FOLDER has `request.json` and what the command recorded. A step adds a line to `STEP.answers` for
each kernel, so those that are done stay done if the next one crashes.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import routing
from ..facts import Facts
from ..project_operators import is_composite
from . import trials
from .calls import SeenCall, read_calls
from .inferring import contradiction, infer
from .watching import defined_in, key_of

Answer = dict[str, object]


class Steps:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._request = json.loads((folder / "request.json").read_text("utf-8"))
        self._functions = {key_of(f): f for f in routing.by_native.values() if f.is_kernel}
        self._operators: dict[str, trials.Operator] = {
            name: function.operator
            for name, function in self._functions.items()
            if function.operator
        }
        self._composite = []
        for qualname in defined_in(self._request["sources"]):
            if is_composite(qualname):
                self._composite.append(qualname)
            else:
                self._operators[qualname] = routing.project_operator(qualname)
        # The others belong to operators that the command defined in Python, fakes included.
        calls = read_calls(folder.glob("*.calls"))
        self._calls = {name: each for name, each in calls.items() if name in self._operators}

    def _samples(self) -> list[tuple[str, Path]]:
        return [sample for sample in trials.samples(self._folder) if sample[0] in self._operators]

    def repeat(self) -> Iterator[Answer]:
        for name, sample in self._samples():
            function = self._functions.get(name)
            is_unseen = function is None or function.has_unseen_code
            if is_unseen and not trials.repeats_itself(self._operators[name], sample):
                yield {"kernel": name}

    def infer(self) -> Iterator[Answer]:
        for name, function in self._functions.items():
            if not function.operator:
                yield {"kernel": name, "obstacle": function.obstacle}
        for name in self._composite:
            if name.partition("::")[2] not in self._functions:
                reason = "tracers go into it; register it for CPU or CUDA if it is a kernel"
                yield {"kernel": name, "obstacle": reason}
        for name in self._operators:
            yield {"kernel": name, **self._inferred(name)}

    def _inferred(self, name: str) -> Answer:
        calls = self._calls.get(name, [])
        if not calls:
            return {}
        function = self._functions.get(name)
        if name in self._request["random"] or (function and function.is_random):
            calls = [call._replace(is_random=True) for call in calls]
        record = self._request["earlier"].get(name, {})
        try:
            earlier = [SeenCall.from_json(data) for data in record.get("calls", ())]
        except (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
            return {"damaged": True}
        earlier = [call for call in earlier if call.names == calls[0].names]
        # After an edit of the C++, what the old code did says nothing against the new.
        is_edited = record.get("code") != self._request["code"]
        if earlier and is_edited and any(contradiction(record["facts"], call) for call in calls):
            afresh = infer([], calls).facts
            earlier = [call for call in earlier if not contradiction(afresh, call)]
        facts, evidence, doubts = infer(earlier, calls)
        return {
            "facts": facts,
            "calls": [call.to_json() for call in evidence],
            "count": len(calls),
            "doubts": doubts,
        }

    def check(self) -> Iterator[Answer]:
        """Checks the facts that the package now has, edits included, against the calls."""
        for name, calls in self._calls.items():
            stated = routing.stated_facts.get(name, {})
            faults = (contradiction(stated, call._replace(is_random=False)) for call in calls)
            fault = next(filter(None, faults), None)
            refusal = self._operators[name].facts.refusal
            if not Facts(stated).is_stated and not refusal:
                fault = "the package could not use its facts"
            yield {"kernel": name, "contradiction": fault, "refusal": refusal}
        for name, sample in self._samples():
            operator, function = self._operators[name], self._functions.get(name)
            if operator.is_known and not (function and function.has_state):
                yield {"kernel": name, "begins": True}
                yield {"kernel": name, "opcheck": trials.opcheck(operator, function, sample)}


def main(step: str, folder: Path) -> None:
    for answer in getattr(Steps(folder), step)():
        with (folder / f"{step}.answers").open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(answer) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

"""Turns a compiler's output into a short message that names the spec behind the error."""

import re
from pathlib import Path

from torchbindgen.errors import UserError

_ERROR = re.compile(r"(?:fatal )?error[: ]|\bld: |No space left|not found")
_IN_SHARD = re.compile(r"(?:In file included from )?(.*/shard_\d+\.cpp):(\d+)")
_SPEC = "// Spec: "
_SHOWN = 3


class CompileError(UserError):
    def __init__(self, cause: str, output: list[str]) -> None:
        super().__init__(cause)
        self.output = output  # all that the build printed


def explain_failure(lines: list[str], log: Path) -> CompileError:
    output = [line.rstrip() for line in lines if not line.startswith("[") and " -o " not in line]
    errors = [line for line in output if _ERROR.search(line)] or output[-_SHOWN:]
    advice = ""
    if any("Killed" in line for line in output):
        advice = "\nThe compiler was killed, probably for lack of memory. Try -j 1."
    specs = dict.fromkeys(filter(None, map(_spec_at, output)))
    culprit = f"the bindings of {', '.join(list(specs)[:_SHOWN])} do" if specs else "the C++ does"
    shown = "".join(f"\n  {line[:400]}" for line in errors[:_SHOWN])
    return CompileError(f"{culprit} not compile:{shown}{advice}\nThe log is {log}", lines)


def _spec_at(line: str) -> str | None:
    place = _IN_SHARD.match(line)
    if not place or not Path(place[1]).exists():
        return None
    above = Path(place[1]).read_text().splitlines()[: int(place[2])]
    return next((text.removeprefix(_SPEC) for text in above[::-1] if text.startswith(_SPEC)), None)

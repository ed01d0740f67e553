"""One run of `learn`: build, watch the command, infer, write, build again, and try the result."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torchbindgen.errors import UserError
from torchbindgen.learning import evidence
from torchbindgen.learning.merging import merged
from torchbindgen.learning.table import Finding
from torchbindgen.model import store
from torchbindgen.model.fingerprints import checksum
from torchbindgen.model.staging import write_changes
from torchbindgen.pipeline.project_files import from_build_record
from torchbindgen.pipeline.running import Reporter, exclusive_run
from torchbindgen.pipeline.settings import Settings

_VARIABLE = "TORCHBINDGEN_LEARN"  # the package looks for it when it is imported
Answer = dict[str, Any]


def learned_file(settings: Settings) -> Path:
    return settings.spec_folder / store.OVERRIDES / store.LEARNED


def learn(settings: Settings, command: Sequence[str], reporter: Reporter) -> list[Finding]:
    if settings.emit != "modules":
        raise UserError("plain pybind11 bindings have no operators, so there is nothing to learn")
    evidence.load(learned_file(settings).with_name(evidence.FILE))  # before the command takes long
    with exclusive_run(settings, reporter) as run:
        run.everything()
    with TemporaryDirectory(prefix="torchbindgen-learn-") as folder:
        session = _Session(settings, Path(folder), reporter)
        session.watch(command)  # without the lock, as the command may build the package too
        with exclusive_run(settings, reporter) as run:
            answers = session.infer()
            originals = session.write(answers)
            try:
                run.everything(mentions_left_out=False)  # the first build has done so
            except BaseException:
                write_changes(originals)
                raise
        return session.check(answers)


class _Session:
    def __init__(self, settings: Settings, folder: Path, reporter: Reporter) -> None:
        self._settings, self._folder, self._reporter = settings, folder, reporter
        self._file = learned_file(settings)
        self._evidence_file = self._file.with_name(evidence.FILE)
        project = from_build_record(settings.source_folder)
        files = [*project.headers, *project.sources, *project.extra]
        self._sources = sorted({file.name for file in files})
        texts = sorted(file.read_bytes() for file in files if file.is_file())
        self._code = checksum(b"".join(texts))[:12]
        paths = [str(Path(settings.output).resolve()), os.environ.get("PYTHONPATH", "")]
        self._environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}

    def watch(self, command: Sequence[str]) -> None:
        package = self._settings.package
        request = {"package": package, "folder": str(self._folder), "sources": self._sources}
        # A whole graph cannot be compiled before its kernels are known, so it runs eagerly.
        variables = {
            "TORCHDYNAMO_DISABLE": "1",
            **self._environment,
            _VARIABLE: json.dumps(request),
        }
        try:
            status = subprocess.run(command, env=variables, check=False).returncode
        except OSError as error:
            raise UserError(f"cannot run {command[0]!r}: {error.strerror}") from None
        if status:
            how = f"exited with {status}" if status > 0 else f"was ended by signal {-status}"
            raise UserError(f"the command {how}, so nothing was learned or changed")
        if not (self._folder / "imported").exists():
            raise UserError(f"the command never imported {package}, so nothing was learned")

    def infer(self) -> list[Answer]:
        stated = store.parse_overrides(self._text(), self._file).kernels
        # What was deleted from the file is learned afresh.
        self._earlier = {n: r for n, r in evidence.load(self._evidence_file).items() if n in stated}
        request = {"sources": self._sources, "code": self._code, "earlier": self._earlier}
        self._ask(request | {"random": []})
        if (self._folder / "unseen").exists():
            repeated = self._step("repeat", must_succeed=False)
            self._ask(request | {"random": [answer["kernel"] for answer in repeated]})
        answers = self._step("infer", must_succeed=True)
        if any(answer.get("damaged") for answer in answers):
            raise UserError(evidence.DAMAGED, self._evidence_file)
        return answers

    def write(self, answers: Sequence[Answer]) -> dict[Path, bytes | None]:
        """Returns what the changed files held before."""
        records, new = dict(self._earlier), {}
        for answer in (answer for answer in answers if "facts" in answer):
            facts = new[answer["kernel"]] = answer["facts"]
            record = evidence.KernelEvidence(code=self._code, facts=facts, calls=answer["calls"])
            records[answer["kernel"]] = record
        if not self._settings.only:  # with it, the package lacks kernels that still exist
            for name in records.keys() - {answer["kernel"] for answer in answers}:
                new[name] = None
                del records[name]
        if not new:
            return {}
        written = {name: record["facts"] for name, record in self._earlier.items()}
        text = merged(self._text(), self._file, written, new)
        store.parse_overrides(text, self._file)
        texts = {self._file: text, self._evidence_file: evidence.text(records)}
        changes = {p: t for p, t in texts.items() if not p.exists() or store.read_text(p) != t}
        originals = {path: path.read_bytes() if path.exists() else None for path in changes}
        write_changes({path.resolve(): text for path, text in changes.items()})
        return {path.resolve(): content for path, content in originals.items()}

    def check(self, answers: Sequence[Answer]) -> list[Finding]:
        stated = store.load_overrides(self._settings.spec_folder).kernels
        findings = {
            answer["kernel"]: Finding(
                kernel=answer["kernel"],
                calls=answer.get("count", 0),
                facts=stated.get(answer["kernel"]),
                obstacle=answer.get("obstacle", ""),
                doubts=answer.get("doubts", ()),
            )
            for answer in answers
        }
        if any(finding.calls for finding in findings.values()):
            self._reporter.say("Running opcheck.")
            for answer in self._step("check", must_succeed=False):
                finding = findings[answer["kernel"]]
                if "begins" in answer:
                    finding.opchecks.append("it ended the process")
                elif "opcheck" in answer:
                    finding.opchecks[-1] = answer["opcheck"]
                else:
                    finding.contradiction = answer["contradiction"] or ""
                    finding.obstacle = answer["refusal"]
        return sorted(findings.values(), key=lambda finding: finding.kernel)

    def _text(self) -> str:
        return store.read_text(self._file) if self._file.exists() else ""

    def _ask(self, request: dict[str, Any]) -> None:
        (self._folder / "request.json").write_text(json.dumps(request), "utf-8")

    def _step(self, name: str, must_succeed: bool) -> list[Answer]:
        """A kernel may need what only the command set up, so a crash here need not be fatal."""
        module = f"{self._settings.package}._runtime.kernels.learning"
        variables = {key: value for key, value in self._environment.items() if key != _VARIABLE}
        command = [sys.executable, "-P", "-m", module, name, str(self._folder)]
        done = subprocess.run(command, env=variables, capture_output=True, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
            cause = f"the step '{name}' ended with status {done.returncode}. {''.join(said)}"
            if must_succeed:
                raise UserError(f"{cause.strip()} Nothing was changed.")
            self._reporter.say(f"warning: {cause}")
        answers = self._folder / f"{name}.answers"
        lines = answers.read_text("utf-8").splitlines() if answers.exists() else []
        return [json.loads(line) for line in lines]

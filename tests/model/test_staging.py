"""What a write does with the files that other runs have staged in the same folder."""

import os
import subprocess
import sys

from torchbindgen.model import staging
from torchbindgen.model.staging import staging_path, write_changes

STAGE = """
import sys, pathlib
from torchbindgen.model import staging
staging.socket.gethostname = lambda: sys.argv[2]
staging.staging_path(pathlib.Path(sys.argv[1])).touch()
"""


def staged_by_an_ended_process(target, host):
    subprocess.run([sys.executable, "-c", STAGE, target, host], check=True)
    return next(target.parent.glob(f".{target.name}.*"))


def test_only_what_no_run_can_still_need_is_removed(tmp_path):
    running = staging_path(tmp_path / "running")
    running.touch()
    staged_by_an_ended_process(tmp_path / "killed", staging.socket.gethostname())
    elsewhere = staged_by_an_ended_process(tmp_path / "elsewhere", "another container")
    os.utime(staged_by_an_ended_process(tmp_path / "old", "another container"), (0, 0))
    write_changes({tmp_path / "new": "text"})
    assert set(tmp_path.iterdir()) == {running, elsewhere, tmp_path / "new"}

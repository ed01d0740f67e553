"""Random calls give the same through the bindings as in a C++ program that links no Python.

For a long run, set DIFFERENTIAL_STEPS.
"""

import os

import pytest

from commands import PROJECTS, ROOT, run
from faithful.differential import IDLE_ACTIONS, SUBJECTS, compare
from torchbindgen.build.toolchain import find_compiler, find_torch

STEPS = int(os.environ.get("DIFFERENTIAL_STEPS", 20_000))


@pytest.fixture(scope="module")
def program():
    """It stays between runs, as it is slow to compile."""
    program, source, libtorch = (
        ROOT / "build/test-replay",
        PROJECTS / "replay/replay.cpp",
        find_torch(),
    )
    include, libraries = PROJECTS / "models/include", libtorch.root / "lib"
    newest = max(
        file.stat().st_mtime for file in (source, libtorch.version_file, *include.rglob("*.h"))
    )
    if not program.exists() or program.stat().st_mtime < newest:
        command = [*find_compiler(), f"-std=c++{libtorch.standard}", source, "-o", program]
        command += [
            "-I",
            include,
            "-isystem",
            libtorch.root / "include",
            "-isystem",
            libtorch.frontend,
        ]
        run([*command, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltorch_cpu", "-lc10"], ROOT)
    return program


def test_results_and_state_agree_after_each_step(models, program):
    taken = compare(models, program, STEPS)
    assert taken.total() == STEPS
    assert set(taken) >= {(name, action) for name in SUBJECTS for action in SUBJECTS[name][2]}
    assert {action for _, action in taken} >= set(IDLE_ACTIONS)


def test_a_difference_is_found(models, program, monkeypatch):
    monkeypatch.setattr(models.Rota, "rotate", lambda self: None)
    with pytest.raises(AssertionError, match="Rota differs with seed 0"):
        compare(models, program, 500)

"""Runs the command and Python as a user would: in processes of their own."""

import os
import subprocess
import sys
from pathlib import Path

from torchbindgen.pipeline.cache import cache_folder

ROOT = Path(__file__).parents[1]
PROJECTS = ROOT / "tests" / "projects"
# The one that `make` has filled, so that libtorch's headers are read and precompiled once.
CACHE = cache_folder(ROOT / "build")
# The environment in which a test project compiles soonest.
QUICK_BUILD = {"CXXFLAGS": "-O0"}


def run(command, cwd, check=True, **environment):
    # The checkout's own package is built as `make` builds it.
    quick = {} if cwd == ROOT else QUICK_BUILD
    variables = {**os.environ, "TORCHBINDGEN_CACHE": str(CACHE), **quick, **environment}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def regenerate(*arguments, cwd, check=True, **environment):
    return run([sys.executable, "-m", "torchbindgen", *arguments], cwd, check, **environment)


def refusal(*arguments, cwd, **environment):
    """The message of a run that must fail, and not with a traceback."""
    result = regenerate(*arguments, cwd=cwd, check=False, **environment)
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stderr, result.stderr
    return result.stderr


def python(code, *paths, check=True):
    """Runs code with these folders on the path."""
    search = os.pathsep.join(map(str, paths))
    return run([sys.executable, "-c", code], ROOT / "tests", check, PYTHONPATH=search)

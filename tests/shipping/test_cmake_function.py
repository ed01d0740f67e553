import os
import shutil
import sys
from pathlib import Path

import torch

from commands import PROJECTS, python, regenerate, run

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
USE = """
import scaled, torch
model = scaled.Scaled()
assert model(torch.ones(1)).item() == 13 and scaled.shout(model) == "a b!"
assert not hasattr(scaled, "offset")
model.relu.register_forward_hook(lambda module, inputs, output: 2 * output)
assert model(torch.ones(1)).item() == 16
"""


def test_a_cmake_project_binds_its_target_and_ships_it(tmp_path):
    build = tmp_path / "build"
    folder = regenerate("cmake-dir", cwd=tmp_path).stdout.strip()
    places = [
        f"-Dtorchbindgen_DIR={folder}",
        f"-DCMAKE_PREFIX_PATH={torch.utils.cmake_prefix_path}",
    ]
    run(
        ["cmake", "-G", "Ninja", "-S", PROJECTS / "library", "-B", build, *places],
        tmp_path,
        PATH=PATH,
    )
    run(["cmake", "--build", build], tmp_path, PATH=PATH)
    python(USE, build / "generated")
    (extension,) = build.glob("generated/scaled/*.so")
    assert b".debug_line" in extension.read_bytes()

    folders = ["--specs", "bindings/specs", "--build-dir", "bindings"]
    regenerate("wheel", "--package", "scaled", "--debug", *folders, cwd=build)
    shutil.unpack_archive(next(build.glob("dist/*.whl")), tmp_path / "site", "zip")
    shutil.rmtree(build)  # and with it the shared library that the wheel must have taken along
    python(USE, tmp_path / "site")

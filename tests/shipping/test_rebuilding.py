"""One project through a series of edits and faults, in a folder with spaces and accents."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands import python, refusal, regenerate

HEADER = """\
#include <torch/torch.h>

double offset();
inline float first(const float* data) { return data[0]; }

struct Shift : torch::nn::Module {
  enum class Sign { plus, minus };
  torch::Tensor forward(const torch::Tensor& x) { return x + offset() * UNIT; }
  torch::Tensor gain() const { return 2 * gain_; }
  void train(bool on) override { Module::train(on); switches += 1; }
  int switches = 0;
  const int rank = 1;

 private:
  torch::Tensor gain_ = register_parameter("gain", torch::ones(1));
};
"""
EXTRA = "struct Extra : torch::nn::Module {};\n"
OVERRIDES = """\
format: 1
types:
  - {type: const float*, via: at::Tensor, from_via: value.data_ptr<float>()}
overrides:
  - {match: [first], rename: head}
"""
INPUTS = ["--header", "en tête.h", "--source", "src", "-D", "UNIT=10", "--package", "edited"]
CALL = "import edited, torch; print(edited.Shift()(torch.zeros(1)).item())"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rebuilding") / "mon modèle"
    for name, text in {
        "en tête.h": HEADER + EXTRA,
        "src/offset.cpp": "double offset() { return 1; }",
        "specs/edited/overrides/own.yaml": OVERRIDES,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    regenerate(*INPUTS, cwd=folder)
    return folder


def result(project):
    return float(python(CALL, project / "generated").stdout)


def test_mapped_types_nested_enums_const_fields_and_train(project):
    code = """
import edited, pytest, torch
assert edited.head(torch.tensor([4.0, 5.0])) == 4
shift = edited.Shift()
assert edited.Shift.Sign.minus.value == 1
assert shift.eval().switches == 1 and not shift.training
assert isinstance(shift.gain, torch.nn.Parameter) and edited.Shift.gain(shift) == 2
with pytest.raises(AttributeError, match="const"):
    shift.rank = 2
"""
    python(code, project / "generated")


def test_a_level_in_cxxflags_is_not_overruled(project):
    assert set(re.findall(r" -O\w", (project / "build/edited/build.ninja").read_text())) == {" -O0"}


def test_a_run_with_nothing_to_do_reads_and_compiles_nothing(project):
    regenerate(*INPUTS, cwd=project)
    assert regenerate(*INPUTS, cwd=project).stderr == ""


def test_two_runs_at_once_rebuild_under_a_process_that_has_it_imported(project):
    code = f"import sys; sys.path.insert(0, 'generated')\n{CALL}; input(); {CALL}"
    user = subprocess.Popen(
        [sys.executable, "-uc", code],
        cwd=project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    before = user.stdout.readline()
    (project / "src/offset.cpp").write_text("double offset() { return 2; }")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: regenerate(*INPUTS, cwd=project), range(2)))
    assert user.communicate("\n")[0] == before and user.returncode == 0
    assert result(project) == 20


def test_a_failed_build_leaves_the_last_good_package(project):
    source = project / "src/offset.cpp"
    good, before = source.read_text(), result(project)
    source.write_text("double offset() {\n  return oops;\n}")
    message = refusal(*INPUTS, cwd=project)
    assert "offset.cpp:2" in message and "oops" in message and "build.log" in message
    assert result(project) == before
    source.write_text(good)
    regenerate(*INPUTS, cwd=project)


def test_a_removed_class_leaves_nothing_stale(project):
    mine = project / "generated/edited/notes.txt"
    mine.write_text("mine")
    before = result(project)
    (project / "en tête.h").write_text(HEADER.replace("x + offset()", "x - offset()"))
    regenerate(*INPUTS, cwd=project)
    assert result(project) == -before
    files = [*project.glob("specs/**/*.yaml"), *project.glob("generated/**/*.*")]
    assert not [file for file in files if file.is_file() and b"Extra" in file.read_bytes()]
    assert mine.read_text() == "mine"

import pytest
from click.testing import CliRunner

from commands import CACHE
from torchbindgen.cli import main


class Folder:
    """An empty folder in which the command runs, within this process."""

    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def run(self, *arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def refusal(self, *arguments):
        return self.run(*arguments, status=1)

    def contents(self):
        files = (file for file in self.path.rglob("*") if file.is_file())
        return {str(file.relative_to(self.path)): file.read_bytes() for file in files}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TORCHBINDGEN_CACHE", str(CACHE))
    return Folder(tmp_path)


@pytest.fixture
def project(folder):
    """A configured project, parsed and generated."""
    folder.write("pyproject.toml", '[tool.torchbindgen]\npackage = "own"\nheaders = ["own.h"]\n')
    folder.write("own.h", "struct Point {\n  int x = 1;\n  int scaled(int by = 2) const;\n};\n")
    folder.run("parse")
    folder.run("generate")
    return folder

"""Where the per-user cache is, and what trimming it removes."""

import os
import time

from torchbindgen.pipeline.cache import cache_folder, trim


def test_its_place(tmp_path, monkeypatch):
    build = tmp_path / "build"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TORCHBINDGEN_CACHE", str(tmp_path / "chosen"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_folder(build) == tmp_path / "chosen"
    monkeypatch.delenv("TORCHBINDGEN_CACHE")
    assert cache_folder(build) == tmp_path / "xdg/torchbindgen"
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert cache_folder(build) == tmp_path / ".cache/torchbindgen"
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file"))
    assert cache_folder(build).parent == build


def test_the_least_recently_used_entries_go_but_none_in_use_and_nothing_foreign(tmp_path):
    hours_ago = {
        "notes.txt": 9,
        f"notes-{'1' * 40}/results.csv": 9,
        f"{'2' * 32}.pt": 9,
        f"headers-{'a' * 32}/header.gch": 3,
        f"{'b' * 32}.scan": 2,
        f"{'c' * 32}.scan": 1,
        f"{'d' * 32}.scan": 0,
    }
    for name, hours in hours_ago.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name.partition("/")[0], (0, time.time() - hours * 3600))

    def left(limit):
        trim(tmp_path, limit)
        return "".join(sorted(path.name[0] for path in tmp_path.iterdir()))

    assert [left(limit) for limit in (400, 250, 0)] == ["2bcdhnn", "2cdnn", "2dnn"]

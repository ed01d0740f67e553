import errno
from dataclasses import replace
from pathlib import Path

import pytest

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import parse_type
from torchbindgen.model.spec import Class, Manifest
from torchbindgen.model.store import (
    HEADER,
    load_manifest,
    load_overrides,
    load_specs,
    spec_changes,
    spec_path,
    write_changes,
)
from torchbindgen.model.yaml_format import dump_spec


def spec(cpp, name=None, **facts):
    parsed = parse_type(cpp)
    return Class(name=name or parsed.short_name, cpp=parsed, **facts)


def save(folder, *specs, manifest=None, prune=lambda spec: False):
    changes = spec_changes(folder, specs, manifest, prune)
    write_changes(changes)
    return changes


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


A, B = spec("n::A"), spec("n::B")


def test_specs_and_the_manifest_come_back_and_are_written_once(tmp_path):
    folder = tmp_path / "my spécs"
    manifest = Manifest(headers=("a.h",))
    assert load_manifest(folder) is None
    save(folder, B, A, spec("Top"), manifest=manifest)
    assert set(contents(folder)) == {"n/A.yaml", "n/B.yaml", "Top.yaml", "package.yaml"}
    assert load_specs(folder) == [spec("Top"), A, B]
    assert save(folder, A, B, manifest=manifest) == {}
    assert save(folder, A) == {}
    assert load_manifest(folder) == manifest


def test_colliding_names_each_get_a_lasting_file(tmp_path):
    specs = [spec(cpp) for cpp in ("package", "overrides::A", "Net", "net", "T<1>", "T<2>")]
    save(tmp_path, specs[-1])
    save(tmp_path, *specs[:-1], manifest=Manifest())
    assert set(load_specs(tmp_path)) == set(specs)
    assert len({name.lower() for name in contents(tmp_path)}) == 7
    assert load_overrides(tmp_path).overrides == ()
    assert save(tmp_path, *specs) == {}


@pytest.mark.parametrize("name", ["../../x", "/x", "..", "é" * 500])
def test_no_name_leaves_the_folder(name):
    folder, file = spec_path(spec("n::A", name)).parts
    assert folder == "n"
    assert not file.startswith(".")
    assert len(file.encode()) < 200


def test_nothing_is_written_through_a_link(tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/n").symlink_to(tmp_path)
    with pytest.raises(UserError, match="symbolic link"):
        save(tmp_path / "specs", A)


def test_only_pruned_specs_go_and_renamed_ones_move(tmp_path):
    save(tmp_path, A, B, spec("m::C"))
    save(tmp_path, replace(A, name="Alias"), prune=lambda spec: spec.name == "C")
    assert set(contents(tmp_path)) == {"n/Alias.yaml", "n/B.yaml"}
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("text", [dump_spec(A), HEADER + "format: [", "notes"])
@pytest.mark.parametrize("specs", [[], [replace(A, abstract=True)]])
def test_a_foreign_or_damaged_file_is_left_alone(tmp_path, text, specs):
    (tmp_path / "n").mkdir()
    (tmp_path / "n/A.yaml").write_text(text)
    with pytest.raises(UserError, match=r"A\.yaml"):
        save(tmp_path, *specs, prune=lambda spec: True)
    assert contents(tmp_path) == {"n/A.yaml": text}


def test_two_files_for_one_class_are_refused_and_the_next_parse_mends_it(tmp_path):
    save(tmp_path, A)
    (tmp_path / "Copy.yaml").write_text(HEADER + dump_spec(A))
    with pytest.raises(UserError, match=r"A\.yaml: n::A already has a spec, in .*Copy\.yaml"):
        load_specs(tmp_path)
    save(tmp_path, A)
    assert load_specs(tmp_path) == [A]


def test_an_inheritance_cycle_is_refused(tmp_path):
    save(tmp_path, replace(A, bases=(B.cpp,)), replace(B, bases=(A.cpp,)))
    with pytest.raises(UserError, match=r"\.yaml: inheritance cycle: n::. derives from n::."):
        load_specs(tmp_path)


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    save(tmp_path, A, B)
    before, write_bytes = contents(tmp_path), Path.write_bytes

    def fill_up(path, text):
        write_bytes(path, text[:10])
        if "Z" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UserError, match=r"Z\.yaml: cannot write it: No space"):
        save(tmp_path, replace(A, abstract=True), spec("n::Z"), prune=lambda spec: True)
    assert contents(tmp_path) == before


def test_an_interruption_among_the_renames_lets_them_finish(tmp_path, monkeypatch):
    rename = Path.replace

    def interrupted(source, target):
        monkeypatch.undo()
        rename(source, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, A, B)
    assert load_specs(tmp_path) == [A, B]


def test_overrides_merge_in_order(tmp_path):
    for package, name in [("x", "b"), ("x", "a"), ("y", "c")]:
        path = tmp_path / package / "overrides" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f"format: 1\noverrides: [match: {name}]\ninstantiate: {{T: {name}}}\ncpp: // {name}"
        )
    merged = load_overrides(tmp_path / "y", tmp_path / "missing", tmp_path / "x")
    assert [override.match for override in merged.overrides] == [("c",), ("a",), ("b",)]
    assert merged.instantiate == {"T": parse_type("b")}
    assert merged.cpp == "// c\n// a\n// b"
    assert load_specs(tmp_path / "x") == []


def test_a_copy_of_an_override_file_applies_once_and_in_its_own_place(tmp_path):
    for package, name in [("x", "a"), ("x", "b"), ("y", "a")]:
        path = tmp_path / package / "overrides" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"format: 1\noverrides: [match: {name}]")
    merged = load_overrides(tmp_path / "x", tmp_path / "y")
    assert [override.match for override in merged.overrides] == [("b",), ("a",)]


def test_a_file_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / "A.yaml").write_text(dump_spec(A), encoding="utf-16")
    with pytest.raises(UserError, match=r"A\.yaml: it is not UTF-8"):
        load_specs(tmp_path)

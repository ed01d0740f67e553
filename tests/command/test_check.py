OVERRIDE = "specs/own/overrides/own.yaml"


def edit(folder, name, old, new):
    text = (folder / name).read_text()
    assert old in text
    folder.write(name, text.replace(old, new))


def test_a_current_project_passes(project):
    assert "up to date" in project.run("check")


def test_stale_specs_show_as_a_diff_and_nothing_is_written(project):
    edit(project, "own.h", "by = 2", "by = 3")
    before = project.contents()
    output = project.refusal("check")
    assert "stale: specs/own/Point.yaml" in output
    assert "+  - {name: by, type: int, default: '3'}" in output
    assert project.contents() == before


def test_specs_are_checked_against_the_headers_that_they_came_from(project):
    (project / "pyproject.toml").unlink()
    project.run("check", "--package", "own")
    edit(project, "own.h", "int x", "int y")
    assert "stale: specs/own/Point.yaml" in project.refusal("check", "--package", "own")


def test_an_edited_or_missing_generated_file(project):
    edit(project, "generated/own/__init__.pyi", "x: int", "x: str")
    (project / "generated/own/py.typed").unlink()
    output = project.refusal("check")
    assert "+    x: int" in output and "py.typed is missing" in output


def test_overrides_that_match_nothing(project):
    project.write(
        OVERRIDE,
        "format: 1\noverrides:\n  - {match: [Pont], doc: a}\n"
        "  - match: [Point]\n    members: {scale: {doc: a}, scaled: {defaults: {times: 1}}}\n",
    )
    for output in (project.run("generate"), project.refusal("check")):
        assert f"{OVERRIDE}:3: 'Pont' matches no class or function" in output
        assert f"{OVERRIDE}:4: there is no member 'scale'" in output
        assert f"{OVERRIDE}:4: there is no argument 'times'" in output


def test_a_lost_member_fails_until_an_override_accepts_the_loss(project):
    edit(project, "own.h", "int by = 2", "int* by")
    project.run("parse")
    project.run("generate")
    assert "was bound, and is now skipped: Point::scaled(int*)" in project.refusal("check")
    project.write(
        OVERRIDE, "format: 1\noverrides: [{match: [Point], members: {scaled: {skip: gone}}}]"
    )
    project.run("generate")
    project.run("check")

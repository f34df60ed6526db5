"""`pvedge export --to android`, which needs no Android tool."""

import re
from pathlib import Path

import pytest

import pvedge
from pvedge.deploy.targets import android
from pvedge.deploy.targets.android import MEASURES_RESOURCE, MODEL_ASSET, NAME_ASSET
from pvedge.errors import PvedgeError
from pvedge.locating.measures import embedded_measures_graph
from pvedge.model import FORMAT_VERSION, load_model

ROOT = Path(__file__).parents[2]


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def test_the_project_holds_the_model_without_its_weights(trained_model, tmp_path, run_cli):
    run = run_cli("export", trained_model, "--to", "android", "-o", tmp_path / "new" / "app", "--json")
    project = tmp_path / "new" / "app"
    inside = load_model(project / MODEL_ASSET)
    assert inside.digest == load_model(trained_model).digest and inside.weights is None
    assert (project / NAME_ASSET).read_text() == "trained\n"
    assert run.json[0]["bytes"] == sum((project / path).stat().st_size for path in files(project))
    assert [path.name for path in project.parent.iterdir()] == ["app"]


def test_the_project_holds_just_the_sources_that_the_wheel_packs(taught_model, tmp_path):
    packed = re.findall(r'^"(android-demo/.*)" =', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    sources = {path for name in packed for path in (ROOT / name, *(ROOT / name).rglob("*")) if path.is_file()}
    pvedge.export_model(taught_model, "android", tmp_path)
    expected = {path.relative_to(ROOT / "android-demo") for path in sources}
    assert files(tmp_path) == expected | {MODEL_ASSET, NAME_ASSET, MEASURES_RESOURCE}
    assert (tmp_path / MEASURES_RESOURCE).read_bytes() == embedded_measures_graph()


def test_a_second_export_replaces_the_model_and_keeps_a_users_edits(taught_model, trained_model, tmp_path):
    project, renamed = tmp_path / "app", tmp_path / "아스피린 <500 & 'co'>.pvedge"
    renamed.write_bytes(trained_model.read_bytes())
    pvedge.export_model(taught_model, "android", project)
    (project / "gradle.properties").write_text("edited")
    done = pvedge.export_model(renamed, "android", project)
    assert load_model(project / MODEL_ASSET).manifest.kind == "trained"
    assert (project / NAME_ASSET).read_text(encoding="utf-8") == f"{renamed.stem}\n"
    assert (project / "gradle.properties").read_text() == "edited"
    assert "only its model" in done.notes[0]


def test_a_project_whose_app_could_not_read_the_model_keeps_its_own(taught_model, trained_model, tmp_path):
    pvedge.export_model(taught_model, "android", tmp_path)
    (reader,) = tmp_path.rglob("ModelReader.java")
    reader.write_text(reader.read_text().replace(f"FORMAT_VERSION = {FORMAT_VERSION}", "FORMAT_VERSION = 1"))
    with pytest.raises(PvedgeError, match=r"older pvedge's project.*new folder"):
        pvedge.export_model(trained_model, "android", tmp_path)
    assert load_model(tmp_path / MODEL_ASSET).manifest.kind == "taught"


@pytest.mark.parametrize(("output", "cause"), [(".", "holds other files"), ("mine.txt", "is a file")])
def test_other_peoples_files_are_left_alone(output, cause, taught_model, tmp_path, run_cli):
    (tmp_path / "mine.txt").write_text("mine")
    run = run_cli("export", taught_model, "--to", "android", "-o", tmp_path / output)
    assert run.status == 2 and cause in run.stderr
    assert files(tmp_path) == {Path("mine.txt")}


def test_a_failed_export_leaves_nothing(taught_model, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(android, "save_model", full_disk)
    with pytest.raises(PvedgeError, match="No space"):
        pvedge.export_model(taught_model, "android", tmp_path / "app")
    assert not list(tmp_path.iterdir())

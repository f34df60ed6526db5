"""Models of format 1 get the embedded locator, and what was measured with their own is marked."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import msgspec
import pytest

import pvedge
from pvedge.deploy.candidates import amended
from pvedge.deploy.targets.android import MODEL_ASSET
from pvedge.model import FORMAT_VERSION, Thresholds, embedded_graphs, load_model, save_model
from tests.evaluation.rig import write_photo
from tests.model.test_archive import editing, resealed, rewritten
from tests.model.test_released import FORMATS, RECORDED

TAUGHT = FORMATS / "taught-1.pvedge"


def stored_manifest(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


@pytest.mark.parametrize("name", RECORDED)
def test_the_locator_is_replaced_in_memory_only(name, tmp_path):
    copy = shutil.copyfile(FORMATS / name, tmp_path / name)
    model = load_model(copy)
    assert model.locator == embedded_graphs()
    assert model.digest != RECORDED[name]["digest"]
    assert copy.read_bytes() == (FORMATS / name).read_bytes()


def test_a_model_of_the_current_format_keeps_its_own_locator(tmp_path):
    model = amended(load_model(TAUGHT), migration=None)
    locator = dict.fromkeys(model.locator, b"its own")
    save_model(replace(model, locator=locator), tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (loaded.locator, loaded.manifest.migration) == (locator, None)


def test_the_migration_does_not_import_the_locator():
    script = (
        "import sys, pvedge.model as m; m.load_model(sys.argv[1]); exit('pvedge.locating' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, TAUGHT], check=True)


def test_the_evidence_survives_a_save_and_is_never_current(run_cli, tmp_path):
    save_model(load_model(TAUGHT), tmp_path / "saved.pvedge")
    for path in (TAUGHT, tmp_path / "saved.pvedge"):
        described = json.loads(run_cli("info", path, "--json").stdout)
        assert described["evidence"] == []
        (earlier,) = described["migration"]["evidence"]
        assert earlier["digest"] == RECORDED[TAUGHT.name]["digest"]
        rows = dict(pvedge.describe(path).rows())
        assert rows["locator"].startswith("replaced")
        assert rows["earlier evidence"].startswith("12 unseen photos")
        assert "locator of format 1" in rows["  out of date"]
        assert "measure again" in rows["  out of date"]


def test_earlier_evidence_does_not_outlive_a_change_to_the_verdicts():
    model = amended(load_model(TAUGHT), thresholds=Thresholds(defective=0.9, review=0.8, origin=""))
    assert model.manifest.migration.evidence == ()


def test_evidence_that_was_not_the_files_own_is_not_taken_along(tmp_path):
    edit = resealed(editing(lambda manifest: manifest["thresholds"].update(defective=0.9)))
    assert load_model(rewritten(TAUGHT, tmp_path / "m", edit)).manifest.migration.evidence == ()


def test_measuring_again_replaces_only_the_record_of_the_same_photos(tmp_path):
    for label, level in (("normal", 10), ("defective", 200)):
        write_photo(tmp_path / "data" / label / "0.png", level)
    path = shutil.copyfile(TAUGHT, tmp_path / "m.pvedge")
    pvedge.evaluate(path, tmp_path / "data", cropped=True, record=True)
    model = load_model(path)
    (current,), (other,) = model.manifest.evidence, model.manifest.migration.evidence
    assert current.digest == model.digest

    same = msgspec.structs.replace(current, digest=other.digest)
    migration = msgspec.structs.replace(model.manifest.migration, evidence=(other, same))
    save_model(amended(model, evidence=(), migration=migration), path)
    pvedge.evaluate(path, tmp_path / "data", cropped=True, record=True)
    assert load_model(path).manifest.migration.evidence == (other,)


def test_an_android_export_is_of_the_current_format(tmp_path):
    pvedge.export_model(TAUGHT, "android", tmp_path / "app")
    asset = tmp_path / "app" / MODEL_ASSET
    assert stored_manifest(asset)["format_version"] == FORMAT_VERSION
    exported = load_model(asset)
    assert exported.locator == embedded_graphs()
    assert exported.manifest.migration == load_model(TAUGHT).manifest.migration

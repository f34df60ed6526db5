import dataclasses
from pathlib import Path

import msgspec
import pytest

import pvedge
from pvedge.errors import ModelError
from pvedge.evaluation.recording import record_evidence
from pvedge.model import Limits, Thresholds, load_model, save_model
from pvedge.model.evidence import Tally
from tests.evaluation.rig import write_folders, write_model

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def measured(tmp_path):
    data = write_folders(tmp_path / "lot 7", normal=[0.1, 0.32, None], defective=[0.9, 0.1])
    return write_model(tmp_path / "m.pvedge"), data


def test_only_recording_changes_the_file_and_it_keeps_the_rest(measured):
    model, data = measured
    before, digest = model.read_bytes(), load_model(model).digest
    pvedge.evaluate(model, data, cropped=True)
    assert model.read_bytes() == before
    pvedge.evaluate(model, data, cropped=True, record=True)
    loaded = load_model(model)
    (evidence,) = loaded.manifest.evidence
    assert (loaded.digest, evidence.digest, loaded.weights) == (digest, digest, b"weights")
    assert (evidence.data, evidence.recall.value, evidence.rejected_tablets.errors) == ("lot 7", 0.5, 1)
    assert str(evidence.normal_photos) == "0 defective, 1 retake, 1 review, 1 normal"
    assert str(data.parent).encode() not in model.read_bytes()


def test_the_same_photos_replace_their_record_and_others_add_one(measured, tmp_path):
    model, data = measured
    pvedge.evaluate(model, data, cropped=True, record=True)
    others = [data.rename(tmp_path / "renamed"), write_folders(tmp_path / "other", normal=[0.1])]
    pvedge.evaluate(model, others, cropped=True, record=True)
    first, second = load_model(model).manifest.evidence
    assert (first.data, second.data) == ("renamed", "other")
    assert dict(second.rows())["    recall"] == dict(second.rows())["  escapes"] == "not measured"


def test_the_record_leads_with_escapes_and_false_alarms(measured):
    model, data = measured
    pvedge.evaluate(model, data, cropped=True, record=True)
    (evidence,) = load_model(model).manifest.evidence
    names, texts = zip(*list(evidence.rows())[1:5], strict=True)
    assert [name.strip() for name in names] == ["escapes", "by tablet", "false alarms", "by tablet"]
    assert texts[0].startswith("50.0% (9.5% to 90.5%): 1 of 2 defective photos")
    assert texts[2].startswith("66.7% (20.8% to 93.9%): 2 of 3 good photos")
    assert (texts[1][:6], texts[3][:6]) == ("1 of 2", "2 of 3")


def test_evidence_of_the_first_release_gives_both_rates_from_its_verdicts():
    (old,) = load_model(FORMATS / "taught-1.pvedge").manifest.migration.evidence
    mixed = Tally(defective=3, retake=1, review=2, normal=4)
    rows = dict(msgspec.structs.replace(old, defective_photos=mixed, normal_photos=mixed).rows())
    assert rows["  escapes"].startswith("40.0%: 4 of 10 defective photos")
    assert rows["  false alarms"].startswith("60.0%: 6 of 10 good photos")
    assert "    by tablet" not in rows


def test_a_validation_of_the_first_release_only_bounds_both_rates():
    old = load_model(FORMATS / "trained-1.pvedge").manifest.training.validation
    rows = dict(msgspec.structs.replace(old, tp=3, fn=3, defective_retakes=1, fp=1, tn=5).rows())
    assert rows["validation escapes"].startswith("not recorded; at 0.40, at most 2 of 6")
    assert rows["validation false alarms"].startswith("not recorded; at 0.40, at least 1 of 6")


@pytest.mark.parametrize(
    "change",
    [
        {"thresholds": Thresholds(defective=0.5, review=0.3, origin="")},
        {"limits": Limits()},
        {"precision": "bf16"},
    ],
)
def test_evidence_does_not_outlive_a_change_to_the_verdicts(measured, change):
    model, data = measured
    pvedge.evaluate(model, data, cropped=True, record=True)
    loaded = load_model(model)
    save_model(
        dataclasses.replace(loaded, manifest=msgspec.structs.replace(loaded.manifest, **change)), model
    )
    assert load_model(model).manifest.evidence == ()


def test_evidence_is_not_written_into_a_file_that_was_replaced_meanwhile(measured):
    model, data = measured
    evaluation = pvedge.evaluate(model, data, cropped=True)
    write_model(model, second=True)
    with pytest.raises(ModelError, match="was replaced"):
        record_evidence(evaluation.runs)

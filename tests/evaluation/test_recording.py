import dataclasses

import msgspec
import pytest

import pvedge
from pvedge.errors import ModelError
from pvedge.evaluation.recording import record_evidence
from pvedge.modelfile import Limits, Thresholds, load_model, save_model
from tests.evaluation.rig import write_folders, write_model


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
    assert dict(second.rows())["  recall"] == "not measured"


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

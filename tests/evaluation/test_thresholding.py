import shutil

import pytest

import pvedge
from pvedge.errors import DatasetError, PvedgeError
from pvedge.model import load_model
from tests.evaluation.rig import write_folders, write_model, write_table


@pytest.fixture
def data(tmp_path):
    write_folders(tmp_path / "data" / "val", normal=[0.1, 0.32], defective=[0.36, 0.9])
    write_folders(tmp_path / "data" / "test", normal=[0.46], defective=[0.9])
    return tmp_path / "data"


def test_the_threshold_comes_from_val_whose_photos_then_count_as_seen(data, tmp_path):
    model, output = write_model(tmp_path / "m.pvedge"), tmp_path / "out.pvedge"
    pvedge.evaluate(model, data, cropped=True, record=True)
    assert pvedge.choose_threshold(model, data, output, cropped=True).passed
    written = load_model(output)
    thresholds = written.manifest.thresholds
    assert (thresholds.defective, thresholds.review) == (0.35, 0.2625)
    assert thresholds.origin == "the best F2 (100.0%), on 4 photos of data (val)"
    assert (written.weights, written.manifest.evidence) == (b"weights", ())
    assert [image.role for image in written.manifest.seen] == ["thresholded"] * 4
    assert len(pvedge.evaluate(output, data, split="all", cropped=True).runs[0].left_out) == 4

    again = pvedge.choose_threshold(output, data, output, review=0.1, cropped=True)
    assert (again.models[0].thresholds.review, again.models[0].good_in_review) == (0.1, 2)
    assert load_model(output).manifest.seen == written.manifest.seen


@pytest.mark.parametrize(("max_fragment", "escapes", "false_alarms"), [(1, 1, 1), (0, 0, 2)])
def test_both_rates_are_those_of_the_written_model(tmp_path, max_fragment, escapes, false_alarms):
    # The threshold rises past 0.44, where `defective` had hidden that a tablet is a fragment.
    data = write_folders(tmp_path / "data", normal=[0.44, 0.8], defective=[0.44, 0.8, *[0.9] * 8])
    model = write_model(tmp_path / "m.pvedge", max_fragment=max_fragment)
    zipped = shutil.make_archive(data, "zip", data)
    (written,) = pvedge.choose_threshold(model, zipped, model, recall=0.45, cropped=True).models
    assert (written.thresholds.defective, written.missed.errors, written.rejected.errors) == (0.85, 2, 0)
    assert (written.escape.errors, written.false_alarm.errors) == (escapes, false_alarms)


def test_the_test_split_is_used_only_when_asked_for(data, tmp_path):
    shutil.rmtree(data / "val")
    model = write_model(tmp_path / "m.pvedge")
    with pytest.raises(DatasetError, match="only test photos"):
        pvedge.choose_threshold(model, data, model, cropped=True)
    choice = pvedge.choose_threshold(model, data, model, split="test", cropped=True)
    assert choice.models[0].thresholds.defective == 0.5


def test_of_data_that_training_split_itself_only_the_validation_part_is_used(tmp_path):
    data = write_folders(tmp_path / "data", normal=[0.1] * 3, defective=[0.9] * 3)
    roles = list(enumerate(("trained", "validated")))
    seen = [
        (data / c / f"{c}{number}.png", role, c) for c in ("normal", "defective") for number, role in roles
    ]
    model = write_model(tmp_path / "m.pvedge", seen=seen)
    choice = pvedge.choose_threshold(model, data, model, recall=0.04, cropped=True)
    assert choice.models[0].missed.tablets == 1
    assert "also chose the training epoch" in choice.notes[-1]
    assert "flattered" in load_model(model).manifest.thresholds.origin
    assert len(pvedge.evaluate(model, data, cropped=True).runs[0].unseen) == 2


def test_photos_that_were_trained_on_set_no_threshold(tmp_path):
    data = write_folders(tmp_path / "data", normal=[0.1], defective=[0.9])
    model = write_model(tmp_path / "m.pvedge", seen=[(p, "trained", p.parent.name) for p in data.glob("*/*")])
    with pytest.raises(DatasetError, match="made from all 2 photos"):
        pvedge.choose_threshold(model, data, model, cropped=True)


def test_a_target_counts_tablets_and_an_unproven_one_changes_nothing(tmp_path):
    rows = [{"label": "defective", "score": 0.9, "tablet": tablet} for tablet in "aaabbb"]
    model = write_model(tmp_path / "m.pvedge")
    before = model.read_bytes()
    choice = pvedge.choose_threshold(
        model, write_table(tmp_path / "d", rows), model, recall=0.5, cropped=True
    )
    assert not choice.passed
    assert "2 of 2 defective tablets" in choice.refusal and "add 3 more" in choice.refusal
    assert model.read_bytes() == before


def test_several_models_get_one_threshold_in_a_folder(data, tmp_path):
    models = [write_model(tmp_path / "a.pvedge"), write_model(tmp_path / "b.pvedge", second=True)]
    pvedge.choose_threshold(models, data, tmp_path / "out", cropped=True)
    written = [load_model(tmp_path / "out" / each.name).manifest.thresholds for each in models]
    assert [each.defective for each in written] == [0.35, 0.35]
    assert "mean F2 of 2 models (50.0%)" in written[0].origin
    with pytest.raises(PvedgeError, match="one model at a time"):
        pvedge.choose_threshold(models, data, tmp_path / "out", recall=0.9)


def test_a_review_band_above_the_threshold_is_refused(data, tmp_path):
    with pytest.raises(PvedgeError, match="lower --review"):
        pvedge.choose_threshold(write_model(tmp_path / "m"), data, tmp_path / "out", review=0.9, cropped=True)
    assert not (tmp_path / "out").exists()


def test_real_models_run_with_their_new_threshold(any_model, dataset, tmp_path):
    (model,) = pvedge.choose_threshold(any_model, dataset, tmp_path / "out.pvedge", recall=0.3).models
    assert model.missed.at_most <= 0.7
    with pvedge.Inspector(tmp_path / "out.pvedge") as inspector:
        verdicts = [result.verdict for result in inspector.inspect_many(dataset / "val" / "defective")]
        teaching = inspector.manifest.teaching
    assert verdicts.count("defective") == 6 - model.missed.errors
    assert verdicts.count("normal") == model.escape.errors
    if teaching:
        assert teaching.flagged_good == sum(
            score >= model.thresholds.review for score in teaching.good_scores
        )


def test_a_plain_number_is_recorded_as_the_users_and_drops_the_evidence(run_cli, data, tmp_path):
    model = write_model(tmp_path / "m.pvedge")
    pvedge.evaluate(model, data, cropped=True, record=True)
    run = run_cli("threshold", model, "--value", 0.6, "-o", model, "--json")
    written = load_model(model)
    expected = {"defective": 0.6, "review": 0.45, "origin": "set by the user"}
    assert (run.status, run.json[0]["models"][0]["thresholds"]) == (0, expected)
    assert (written.manifest.thresholds.defective, written.manifest.thresholds.review) == (0.6, 0.45)
    assert (written.weights, written.manifest.evidence) == (b"weights", ())
    assert pvedge.set_threshold(model, 0.5, model, review=0.2).review == 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "or --value and a number"),
        (("--value", 45), "between 0 and 1"),
        (("--value", "nan"), "between 0 and 1"),
        (("--value", 0.4, "--review", 0.5), "cannot start above"),
        (("--value", 0.4, "--recall", 0.9), "--recall has no use"),
        (("--value", 0.4, "--data", "photos"), "--data has no use"),
    ],
)
def test_a_wrong_plain_number_writes_nothing(run_cli, tmp_path, options, message):
    run = run_cli("threshold", write_model(tmp_path / "m.pvedge"), *options, "-o", tmp_path / "out.pvedge")
    assert (run.status, message in run.stderr, (tmp_path / "out.pvedge").exists()) == (2, True, False)


def test_a_plain_number_never_overwrites_a_photo(data, tmp_path):
    photo = next((data / "val" / "normal").iterdir())
    with pytest.raises(PvedgeError, match="is not a model"):
        pvedge.set_threshold(write_model(tmp_path / "m.pvedge"), 0.5, photo)

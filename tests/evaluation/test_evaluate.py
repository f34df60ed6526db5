import shutil

import pytest
from PIL import Image

import pvedge
from pvedge.errors import DatasetError, PvedgeError
from pvedge.evaluation.statistics import Counts, holm, wilson
from pvedge.evaluation.tables import ErrorSummary
from pvedge.imaging import Photo
from pvedge.locating.options import PhotoOptions
from tests.evaluation.rig import write_folders, write_model, write_photo, write_table
from tests.photos import tray


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "plain.pvedge")


def run_of(model, data, **options):
    return pvedge.evaluate(model, data, cropped=True, **options).runs[0]


def test_the_threshold_itself_is_positive_and_review_is_negative(model, tmp_path):
    metrics = run_of(model, write_folders(tmp_path, normal=[0, 0.32, 0.4], defective=[0.396, 0.4, 1])).metrics
    assert metrics.counts == Counts(tp=2, fp=1, fn=1, tn=2)
    assert metrics["review"].value == pytest.approx(2 / 6)
    assert metrics["auroc"].value == pytest.approx(7.5 / 9)
    assert metrics.mean_ms > 0


def test_only_a_normal_defect_escapes_and_any_other_verdict_on_a_good_photo_is_a_false_alarm(model, tmp_path):
    scores = [0.1, 0.32, 0.9, None]
    run = run_of(model, write_folders(tmp_path, normal=[*scores, 0.1], defective=scores))
    assert (run.metrics["escape"], run.metrics["false_alarm"]) == (wilson(1, 4), wilson(3, 5))
    assert run.metrics.counts == Counts(tp=1, fp=2, fn=3, tn=3)
    assert [each.cause for each in run.unseen[:4]] == [None, "damage", "damage", "unreadable"]
    summary = ErrorSummary(run.metrics)
    assert summary.escapes.detail == "Caught: 1 as defective, 1 as review, 1 as retake."
    assert summary.false_alarms.detail == "Stopped: 1 as defective, 1 as review, 1 as retake."


def test_a_review_with_a_low_score_counts_by_its_verdict_and_not_in_the_papers_metrics(tmp_path):
    model = write_model(tmp_path / "m.pvedge", max_fragment=0)
    run = run_of(model, write_folders(tmp_path / "data", normal=[0.1], defective=[0.1]))
    assert [(each.verdict, each.cause) for each in run.unseen] == [("review", "fragment")] * 2
    values = [run.metrics[name].value for name in ("escape", "false_alarm", "recall", "false_reject")]
    assert values == [0, 1, 0, 0]


@pytest.mark.parametrize("label", ["normal", "defective"])
@pytest.mark.parametrize("fault", ["unreadable", "empty scene"])
def test_a_retake_is_counted_named_and_helps_none_of_the_papers_metrics(model, tmp_path, label, fault):
    write_folders(tmp_path, normal=[0.1, 0.2, 0.6], defective=[0.1, 0.8, 0.9])
    before = run_of(model, tmp_path).metrics
    path = write_photo(tmp_path / label / "poor.png", None)
    if fault == "empty scene":  # Whose score alone would be right.
        Image.new("RGB", (128, 128), (240 if label == "defective" else 10, 0, 0)).save(path)
    run = run_of(model, tmp_path)
    assert [each.sample.name for each in run.retakes] == [str(path)]
    assert run.metrics.counts.total == 7
    assert run.metrics["retake"].value == pytest.approx(1 / 7)
    assert run.metrics["false_reject"].value >= before["false_reject"].value
    assert all(run.metrics[name].value <= before[name].value for name in ("recall", "precision"))
    assert all(run.metrics[name].value < before[name].value for name in ("accuracy", "f1", "f2", "auroc"))


def test_seen_photos_and_their_copies_are_named_and_left_out(tmp_path):
    data = write_folders(tmp_path / "data", normal=[0.1], defective=[0.1])
    roles = ("trained", "validated", "taught", "calibrated", "thresholded")
    known = [write_photo(tmp_path / f"{role}.png", 0.9) for role in roles]
    for path in known:
        shutil.copy(path, data / "defective")
    Image.open(known[0]).resize((256, 256), Image.BICUBIC).save(data / "defective" / "large.jpg", quality=90)
    model = write_model(tmp_path / "m.pvedge", seen=[(path, path.stem, "defective") for path in known])
    run = run_of(model, data)
    assert run.metrics.counts == Counts(tp=0, fp=0, fn=1, tn=1)
    assert {run.data.relative(each.sample): str(each.seen) for each in run.left_out} == {
        "defective/large.jpg": "a copy of a photo trained on",
        **{f"defective/{role}.png": f"{role} on" for role in roles},
    }


def test_another_photo_of_a_seen_tablet_is_left_out_when_the_csv_says_so(tmp_path):
    rows = [("normal", "T1"), ("normal", "T1"), ("normal", "T2"), ("defective", "T1")]
    data = write_table(tmp_path / "data", [{"label": a, "tablet": b, "score": 0.1} for a, b in rows])
    model = write_model(tmp_path / "m.pvedge", seen=[(data.parent / "photo0.png", "taught", "normal")])
    run = run_of(model, data)
    assert [str(each.seen) for each in run.left_out] == ["taught on", "another photo of a tablet taught on"]
    assert run.metrics.counts == Counts(tp=0, fp=0, fn=1, tn=1)


def test_a_defect_too_small_for_a_fingerprint_is_not_dropped_as_a_copy(tmp_path):
    good = write_photo(tmp_path / "good.png", 0.1)
    data = write_folders(tmp_path / "data", normal=[0.1], defective=[0.9])
    specked = Image.open(good)
    specked.putpixel((64, 64), tuple(level - 30 for level in specked.getpixel((64, 64))))
    specked.save(data / "defective" / "speck.png")
    run = run_of(write_model(tmp_path / "m.pvedge", seen=[(good, "trained", "normal")]), data)
    assert (run.metrics.counts.fn, run.left_out) == (1, [])


def test_data_that_was_all_seen_gives_no_figures(taught_model, dataset, tmp_path):
    shutil.copytree(dataset / "train" / "normal", tmp_path / "normal")
    with pytest.raises(DatasetError, match=r"has seen all 12 photos.*00\.jpg \(taught on\)"):
        pvedge.evaluate(taught_model, tmp_path)


def test_the_verdicts_are_those_of_inspection_on_the_test_split(any_model, dataset):
    run = pvedge.evaluate(any_model, dataset).runs[0]
    assert (run.data.split, len(run.unseen)) == ("test", 12)
    with pvedge.Inspector(any_model) as inspector:
        for each in run.observations:
            result = inspector.inspect(each.sample.name)
            assert each.verdict == result.verdict
            assert each.score is None or each.score == max(tablet.score for tablet in result.tablets)


def test_a_tray_has_the_score_of_its_worst_tablet(taught_model, tmp_path):
    for label, defects in (("normal", None), ("defective", {2: "stain"})):
        (tmp_path / label).mkdir()
        scene = tray(1, 4, defects, size=(800, 600), severity=2.5)
        scene.image.save(tmp_path / label / "tray.jpg", quality=92)
    run = pvedge.evaluate(taught_model, tmp_path).runs[0]
    bad = next(each for each in run.unseen if each.sample.defective)
    assert (bad.verdict, bad.tablets) == ("defective", 4)
    assert bad.tablet.box == pytest.approx(scene.tablets[2].box, abs=15)
    assert ErrorSummary(run.metrics).escapes.headline == "Escapes: 0 of 1 defective photos came out normal"


def test_an_eval_folder_is_measured_and_photos_in_no_split_are_named(model, tmp_path):
    for folder in ("train", "eval", "extra"):
        write_folders(tmp_path / folder, normal=[0.1])
    run = run_of(model, tmp_path)
    assert [run.data.relative(each.sample) for each in run.unseen] == ["eval/normal/normal0.png"]
    assert str(tmp_path / "extra") in run.data.notes[0]


def test_one_class_alone_leaves_the_other_metrics_undefined(model, tmp_path):
    run = run_of(model, write_folders(tmp_path, normal=[0.1, 0.2]))
    assert [run.metrics[name].value for name in ("escape", "recall", "precision", "f1", "auroc")] == [
        None
    ] * 5
    assert "nothing is known about escapes" in str(ErrorSummary(run.metrics).escapes)
    assert ErrorSummary(run.metrics).in_production == ""


def test_the_summary_scales_both_errors_to_one_defect_in_a_hundred(model, tmp_path):
    data = write_folders(tmp_path, normal=[0.1, 0.1, 0.1, 0.32], defective=[0.1, 0.32])
    summary = ErrorSummary(run_of(model, data).metrics)
    assert (
        str(summary.escapes) == "Escapes: 1 of 2 defective tablets came out normal, or 50.0% (9.5% to 90.5%)."
    )
    assert summary.escapes.detail == "Caught: 1 as review."
    expected = "about 50 (9 to 91) of those 100 to escape, and about 2,475 (451 to 6,924) false alarms"
    assert expected in summary.in_production
    assert "About 2% of what is stopped" in summary.in_production


def test_models_share_one_decode_and_are_compared_on_what_neither_saw(model, tmp_path, monkeypatch):
    rows = [{"label": "defective", "score": 0.9, "second": 0.1}] * 8 + [{"label": "normal", "score": 0.1}]
    data = write_table(tmp_path / "data", rows)
    blind = write_model(tmp_path / "blind.pvedge", second=True)
    trained = write_model(tmp_path / "b.pvedge", seen=[(data.parent / "photo0.png", "trained", "defective")])
    opened, open_photo = [], PhotoOptions.open
    monkeypatch.setattr(
        PhotoOptions, "open", lambda self, source: opened.append(source) or open_photo(self, source)
    )
    pairs = pvedge.evaluate([model, blind, trained], data, cropped=True).pairs
    assert sum(not isinstance(each, Photo) for each in opened) == 9  # A `Photo` is decoded already.
    found = [(pair.photos, pair.comparison.only_a_right, pair.comparison.only_b_right) for pair in pairs]
    assert found == [(9, 8, 0), (8, 0, 0), (8, 0, 7)]
    assert [pair.mcnemar_holm for pair in pairs] == pytest.approx(holm([2 / 2**8, 1, 2 / 2**7]))


def test_each_later_dataset_has_its_drop_from_the_first(model, tmp_path):
    home = write_folders(tmp_path / "home", normal=[0.1], defective=[0.9, 0.9])
    away = write_folders(tmp_path / "away", defective=[0.9, 0.1, 0.1, 0.1])
    first, second = pvedge.evaluate(model, [home, away], cropped=True).to_json()
    assert first["drop"] is None
    assert (second["drop"]["recall"], second["drop"]["auroc"]) == (0.75, None)


def test_results_break_down_by_each_column_that_tells_something(model, tmp_path):
    rows = [("chip", 0.9, "old"), ("chip", 0.1, "new"), ("stain", 0.9, "new"), ("normal", 0.9, "old")]
    data = write_table(tmp_path, [{"label": a, "score": b, "Phone": c, "site": "A"} for a, b, c in rows])
    run = run_of(model, data)
    assert run.columns == ("label", "Phone")
    by_phone = {value: metrics.counts for value, metrics in run.breakdown("Phone").items()}
    assert by_phone == {"new": Counts(1, 0, 1, 0), "old": Counts(1, 1, 0, 0)}
    groups = run.to_json()["groups"]["Phone"]
    rates = {phone: (each["escape"]["value"], each["false_alarm"]["value"]) for phone, each in groups.items()}
    assert rates == {"new": (0.5, None), "old": (0, 1)}
    assert "site" in run_of(model, data, by="SITE").columns
    with pytest.raises(DatasetError, match=r"no column 'lot'.*Phone"):
        run_of(model, data, by=["lot"])


def test_results_break_down_by_subfolder_of_a_zip(model, tmp_path):
    for name, score in (("normal/day/a", 0), ("normal/night/b", 1), ("defective/day/c", 1)):
        write_photo(tmp_path / "data" / f"{name}.png", score)
    run = run_of(model, shutil.make_archive(tmp_path / "data", "zip", tmp_path / "data"))
    assert {value: each.counts.fp for value, each in run.breakdown("subfolder").items()} == {
        "day": 0,
        "night": 1,
    }


@pytest.mark.parametrize(
    "options", [{"split": "dev"}, {"confidence": 95}, {"min_confidence": 2}, {"min_confidence": float("nan")}]
)
def test_an_impossible_option_is_refused(model, dataset, options):
    with pytest.raises(PvedgeError, match=r"give|choose"):
        run_of(model, dataset, **options)


@pytest.mark.slow
def test_different_capsules_on_one_rig_are_not_copies(shared_data, tmp_path):
    capsules = shared_data / "capsules"
    seen = [(path, "trained", "normal") for path in sorted((capsules / "train" / "normal").iterdir())]
    run = run_of(write_model(tmp_path / "m.pvedge", seen=seen), capsules)
    assert (len(run.unseen), len(run.tablets.photos)) == (102, 102)

import pytest

import pvedge
from pvedge.evaluation.statistics import Counts
from tests.evaluation.rig import write_folders, write_model, write_photo, write_table
from tests.training.photos import ARCH, QUICK, photo

KINDS = [
    {"label": "normal", "score": 0.0},
    {"label": "normal", "score": 0.8, "chip": 1},
    {"label": "chip", "score": 1.0, "chip": 0.8},
    {"label": "chip", "score": 0.9, "chip": 0.4},
    {"label": "stain", "score": 1.0, "chip": 0},
    {"label": "stain", "score": None},
]


def run_of(tmp_path, rows, head="kinds", seen=(), **options):
    model = write_model(tmp_path / "m.pvedge", head=head, seen=seen)
    return pvedge.evaluate(model, write_table(tmp_path / "data", rows), cropped=True, **options).runs[0]


def test_each_class_has_its_sizes_and_rates(tmp_path):
    seen = [(write_photo(tmp_path / f"{role}.png", 1), role, "chip") for role in ("trained", "validated")]
    classes = run_of(tmp_path, KINDS, seen=seen).classes
    sizes = [(each.label, each.found, each.trained_on, each.labelled) for each in classes.results]
    assert sizes == [("normal", 1, 0, 2), ("chip", 2, 1, 2), ("stain", 2, 0, 2)]
    assert classes.confusion.rows == ((1, 1, 0), (0, 1, 1), (0, 0, 1))
    assert classes.results[2].not_classified.value == 0.5
    assert classes.macro_f1 == pytest.approx((2 / 3 + 1 / 2 + 1 / 2) / 3)
    assert [each.counts for each in classes.results] == [Counts(1, 0, 1, 4), *[Counts(1, 1, 1, 3)] * 2]


def test_an_unsure_photo_is_not_classified_and_keeps_its_verdict(tmp_path):
    run = run_of(tmp_path, KINDS, min_confidence=0.7)
    assert run.classes.confusion.unclassified == (0, 1, 1)
    assert run.metrics.counts.tp == 3


def test_two_kinds_on_one_tablet_count_for_both(tmp_path):
    rows = [
        {"label": "chip;stain", "score": 0.9, "chip": 0.9, "stain": 0.8},
        {"label": "chip;stain", "score": 0.9, "chip": 0.9, "stain": 0.1},
        {"label": "stain", "score": 0.6, "chip": 0.1, "stain": 0.3},
        {"label": "normal", "score": 0.1},
    ]
    run = run_of(tmp_path, rows, head="multi")
    assert [each.counts.recall.value for each in run.classes.results] == pytest.approx([1, 1, 2 / 3])
    assert run.classes.confusion.labels == ("normal", "chip", "stain", "chip + stain")
    assert run.metrics["recall"].value == 1


@pytest.mark.slow
def test_a_trained_multi_label_network_is_measured_kind_by_kind(tmp_path):
    pytest.importorskip("torch")
    rows = ["path,label,split"]
    for number, kinds in enumerate(5 * [("normal",), ("stain",), ("dirt",), ("stain", "dirt")]):
        photo(number, *kinds).save(tmp_path / f"{number}.png")
        split = "train" if number < 8 else "val" if number < 12 else "test"
        rows.append(f"{number}.png,{';'.join(kinds)},{split}")
    data, model = tmp_path / "labels.csv", tmp_path / "m.pvedge"
    data.write_text("\n".join(rows))
    pvedge.train(data, ARCH, model, **QUICK | {"epochs": 12, "learning_rate": 0.01, "cropped": True})

    evaluation = pvedge.evaluate(model, data, cropped=True)
    classes = evaluation.runs[0].classes
    sizes = [(each.label, each.trained_on, each.labelled) for each in classes.results]
    assert sizes == [("normal", 2, 2), ("dirt", 4, 4), ("stain", 4, 4)]
    assert classes.confusion.labels == ("normal", "dirt", "stain", "dirt + stain")
    assert classes.confusion.rows[-1] == (0, 0, 0, 2)
    assert evaluation.runs[0].metrics["auroc"].value == 1
    pvedge.write_report(evaluation, tmp_path / "report.html")
    assert "dirt + stain" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_kinds_that_only_one_side_knows_become_defective(tmp_path):
    assert run_of(tmp_path, KINDS, head="plain").classes.confusion.rows == ((1, 1), (0, 3))
    data = write_folders(tmp_path / "plain", normal=[0], defective=[1])
    run = pvedge.evaluate(write_model(tmp_path / "k.pvedge", head="kinds"), data, cropped=True).runs[0]
    assert (run.classes.confusion.labels, run.classes.macro_f1) == (("normal", "defective"), 1)


def test_the_label_check_puts_the_firmest_contradiction_first(tmp_path):
    rows = [
        *KINDS,
        {"label": "chip", "score": 0.0},
        {"label": "chip", "score": 0.36},
        {"label": "crack", "score": 1},
    ]
    found = [(each.observation.label, each.suggested) for each in run_of(tmp_path, rows).label_issues]
    assert found == [("chip", "normal"), ("normal", "chip"), ("chip", "stain")]

import pytest
from PIL import Image

import pvedge
from pvedge.errors import PvedgeError
from pvedge.evaluation.requirements import Requirement
from tests.evaluation.rig import write_folders, write_model, write_photo, write_table


def checks(tmp_path, data, *require):
    model = write_model(tmp_path / "m.pvedge")
    return pvedge.evaluate(model, data, cropped=True, require=require).runs[0].checks


def test_eight_of_eight_prove_only_what_the_exact_bound_says(tmp_path):
    data = write_folders(tmp_path / "data", defective=[0.9] * 8)
    high, low = checks(tmp_path, data, "recall>=0.95", "recall >= 68%")
    assert (high.met, low.met, round(high.bound, 3)) == (False, True, 0.688)
    assert "51 more" in high.explanation
    write_photo(data / "defective" / "broken.png", None)
    assert not checks(tmp_path, data, "recall >= 68%")[0].met


def test_photos_of_one_tablet_count_once_and_by_the_worst(tmp_path):
    rows = [{"label": "defective", "score": 0.9, "tablet": tablet} for tablet in "aaabbc"]
    rows += [{"label": "normal", "score": score, "tablet": "d"} for score in (0.1, 0.9, 0.32)]
    rows[0]["score"] = 0.1
    found = checks(
        tmp_path, write_table(tmp_path / "data", rows), "recall>=.5", "false_reject<=.5", "review<=.5"
    )
    assert [each.explanation.partition(" tablets")[0] for each in found] == ["2 of 3", "1 of 1", "1 of 4"]


def test_a_tablet_escapes_or_is_a_false_alarm_by_the_verdict_on_any_of_its_photos(tmp_path):
    photos = {"a": (0.1, None), "b": (0.32, 0.9), "c": (None,), "d": (0.9,), "e": (0.1, 0.32), "f": (0.1,)}
    rows = [
        {"label": "defective" if tablet < "e" else "normal", "score": score, "tablet": tablet}
        for tablet, scores in photos.items()
        for score in scores
    ]
    data = write_table(tmp_path / "data", rows)
    found = checks(tmp_path, data, "escape<=0.76", "escape<=0.75", "false-alarm<=50%")
    assert [each.explanation.partition(" tablets")[0] for each in found] == ["1 of 4", "1 of 4", "1 of 2"]
    assert [each.met for each in found] == [True, False, False]


def test_resaved_copies_within_the_data_add_no_evidence(tmp_path):
    data = write_folders(tmp_path / "data", defective=[0.9, 0.9])
    for quality in (85, 90, 95):
        Image.open(data / "defective" / "defective0.png").save(
            data / "defective" / f"q{quality}.jpg", quality=quality
        )
    assert checks(tmp_path, data, "recall>=0.5")[0].explanation.startswith("2 of 2 tablets")


def test_a_metric_that_was_not_measured_meets_nothing(tmp_path):
    data = write_folders(tmp_path / "data", normal=[0.1] * 3)
    found = checks(
        tmp_path, data, *(f"{name}>=0.01" for name in ("recall", "precision", "f1", "f2", "auroc"))
    )
    assert [each.met for each in found] == [False] * 5
    assert not checks(tmp_path, data, "escape<=0.99")[0].met


@pytest.mark.parametrize(
    "text",
    [
        "recall",
        "recall<=0.9",
        "false_reject>=0.1",
        "escape>=0.1",
        "false_alarm>=0.1",
        "recall>=95",
        "recall>=1",
        "speed>=0.5",
        "f1>=nan",
        "",
    ],
)
def test_a_requirement_that_makes_no_sense_is_refused(text):
    with pytest.raises(PvedgeError, match="write"):
        Requirement.parse(text, 0.95)

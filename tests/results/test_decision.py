import math

import pytest

from pvedge.model import PAPER_THRESHOLDS, Thresholds
from pvedge.results.decision import verdict_of, worst


@pytest.mark.parametrize(
    ("score", "verdict"),
    [
        (0.0, "normal"),
        (math.nextafter(0.3, 0), "normal"),
        (0.3, "review"),
        (math.nextafter(0.4, 0), "review"),
        (0.4, "defective"),
        (1.0, "defective"),
        (math.nan, "retake"),
        (-math.inf, "retake"),
        (math.inf, "retake"),
    ],
)
def test_the_papers_rule_holds_exactly(score, verdict):
    assert verdict_of(score, PAPER_THRESHOLDS) == verdict


def test_a_photo_takes_its_worst_tablets_verdict():
    assert worst(["normal", "review", "retake", "defective"]) == "defective"
    assert worst(["review", "retake", "normal"]) == "retake"
    assert worst(["normal", "review"]) == "review"
    assert worst([]) == "retake"


@pytest.mark.parametrize(("defective", "review"), [(math.nan, 0.3), (0.4, math.nan), (0.3, 0.4), (1.5, 0.3)])
def test_thresholds_that_would_pass_everything_cannot_exist(defective, review):
    with pytest.raises(ValueError, match="thresholds must"):
        Thresholds(defective=defective, review=review, origin="")

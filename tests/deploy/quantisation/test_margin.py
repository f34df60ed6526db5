import numpy as np
import pytest

from pvedge.backends.rechecking import doubtful_scores
from pvedge.deploy.cases import Case
from pvedge.deploy.gate import DRIFT_BOUNDS, faults
from pvedge.deploy.margin import recheck_margin
from pvedge.model import PAPER_THRESHOLDS


@pytest.fixture
def tablets(no_cases):
    """Seeded tablets, and their scores with an error of that mean and deviation in log-odds."""
    rng = np.random.default_rng(0)

    def draw(mean, deviation):
        odds = rng.normal(-3, 5, 70)
        exact, narrow = (1 / (1 + np.exp(-each)) for each in (odds, odds + rng.normal(mean, deviation, 70)))
        return no_cases.of(Case("a.jpg", 0, score) for score in exact.tolist()), narrow

    return draw


@pytest.mark.parametrize(("mean", "deviation"), [(0, 0.05), (0.4, 0.25), (-0.4, 0.25), (0, 2)])
def test_a_margin_from_some_tablets_keeps_the_verdicts_of_others_and_seldom_fails_the_gate(
    tablets, mean, deviation
):
    found = []
    for _ in range(20):
        low, high = doubtful_scores(PAPER_THRESHOLDS, recheck_margin(*tablets(mean, deviation)))
        cases, narrow = tablets(mean, deviation)
        scores = np.where((narrow < low) | (narrow > high), narrow, cases.scores)
        found += faults(cases, scores, DRIFT_BOUNDS["bf16"])
    assert len(found) <= 2 and all("on average" in fault for fault in found)


def test_scores_that_show_no_error_or_are_not_finite_still_leave_a_margin(tablets):
    cases, _ = tablets(0, 0)
    assert recheck_margin(cases, cases.scores) == recheck_margin(cases, cases.scores * np.nan) == 1


def test_the_margin_widens_the_review_band():
    assert doubtful_scores(PAPER_THRESHOLDS, 0) == pytest.approx((0.3, 0.7))
    assert doubtful_scores(PAPER_THRESHOLDS, np.log(3)) == pytest.approx((0.125, 0.875))
    assert doubtful_scores(PAPER_THRESHOLDS, 1e300) == (0, 1)

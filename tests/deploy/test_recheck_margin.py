import numpy as np
import pytest

from pvedge.backends.precision import recheck_range
from pvedge.deploy.candidates import recheck_margin
from pvedge.deploy.gate import DRIFT_BOUNDS, violations
from pvedge.deploy.tablets import ScoredTablet
from pvedge.model import PAPER_THRESHOLDS


@pytest.fixture
def draw_tablets(no_tablets):
    """Seeded tablets, and their scores with an error of that mean and deviation in log-odds."""
    rng = np.random.default_rng(0)

    def draw(mean, deviation):
        odds = rng.normal(-3, 5, 70)
        exact, bf16_scores = (
            1 / (1 + np.exp(-each)) for each in (odds, odds + rng.normal(mean, deviation, 70))
        )
        return no_tablets.with_items(ScoredTablet("a.jpg", 0, score) for score in exact.tolist()), bf16_scores

    return draw


@pytest.mark.parametrize(("mean", "deviation"), [(0, 0.05), (0.4, 0.25), (-0.4, 0.25), (0, 2)])
def test_a_margin_from_some_tablets_keeps_the_verdicts_of_others_and_seldom_fails_the_gate(
    draw_tablets, mean, deviation
):
    found = []
    for _ in range(20):
        low, high = recheck_range(PAPER_THRESHOLDS, recheck_margin(*draw_tablets(mean, deviation)))
        tablets, bf16_scores = draw_tablets(mean, deviation)
        scores = np.where((bf16_scores < low) | (bf16_scores > high), bf16_scores, tablets.scores)
        found += violations(tablets, scores, DRIFT_BOUNDS["bf16"])
    assert len(found) <= 2 and all("on average" in violation for violation in found)


def test_scores_that_show_no_error_or_are_not_finite_still_leave_a_margin(draw_tablets):
    tablets, _ = draw_tablets(0, 0)
    assert recheck_margin(tablets, tablets.scores) == recheck_margin(tablets, tablets.scores * np.nan) == 1


def test_the_margin_widens_the_review_band():
    assert recheck_range(PAPER_THRESHOLDS, 0) == pytest.approx((0.3, 0.7))
    assert recheck_range(PAPER_THRESHOLDS, np.log(3)) == pytest.approx((0.125, 0.875))
    assert recheck_range(PAPER_THRESHOLDS, 1e300) == (0, 1)

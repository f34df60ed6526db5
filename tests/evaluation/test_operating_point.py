import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pvedge.errors import PvedgeError
from pvedge.evaluation.operating_point import PAPER_GRID, Targets, UnprovenError, band_start, best_f2
from pvedge.evaluation.statistics import exact_lower_bound, exact_upper_bound
from pvedge.model import Thresholds


def scored(defective, good):
    return np.array([*defective, *good]), np.arange(len(defective) + len(good)) < len(defective)


def test_the_papers_rule_takes_the_best_mean_f2_and_keeps_0_40_among_equals():
    assert best_f2([scored([0.9], [0.1])], PAPER_GRID) == (0.40, 1)
    cautious, eager = scored([0.36, 0.36], [0.1]), scored([0.9], [0.32, 0.47])
    assert best_f2([eager], PAPER_GRID)[0] == 0.50
    assert best_f2([cautious, eager], PAPER_GRID) == (0.35, pytest.approx((1 + 5 / 6) / 2))
    with pytest.raises(UnprovenError, match="reached by a defect"):
        best_f2([scored([0.1], [0.1])], PAPER_GRID)


def test_the_review_band_keeps_its_share_and_does_not_move_unless_the_threshold_does():
    before = Thresholds(defective=0.4, review=0.123456, origin="")
    assert (band_start(before, 0.4), band_start(before, 0.8)) == (0.123456, 0.2469)
    assert band_start(Thresholds(defective=0, review=0, origin=""), 0.8) == 0.6


def test_a_recall_of_95_percent_takes_59_tablets():
    targets = Targets(0.95, None, 0.95)
    with pytest.raises(UnprovenError, match=r"8 of 8 .* only 68\.8%, and 95% takes 59: add 51 more"):
        targets.threshold([0.9] * 8, [0.1])
    with pytest.raises(UnprovenError, match="add 1 more"):
        targets.threshold([0.9] * 58, [0.1])
    assert targets.threshold([0.9] * 59, [0.1]) == 0.5
    with pytest.raises(UnprovenError, match="59 of 60"):
        targets.threshold([0.9] * 59 + [-math.inf], [0.1])


def test_a_false_reject_rate_of_2_percent_takes_149_tablets_and_gives_up_no_defect():
    targets = Targets(None, 0.02, 0.95)
    with pytest.raises(UnprovenError, match="takes 149: add 1 more"):
        targets.threshold([], [0.1] * 148)
    assert 0.1 < targets.threshold([0.10001], [0.1] * 149) <= 0.10001


def test_targets_that_pull_apart_are_refused():
    with pytest.raises(UnprovenError, match=r"at most 0\.3, .* above 0\.6"):
        Targets(0.5, 0.5, 0.95).threshold([0.3] * 9, [0.6] * 9)


@pytest.mark.parametrize("rate", [0, 1, 95, math.nan])
def test_an_impossible_target_is_refused(rate):
    with pytest.raises(PvedgeError, match="between 0 and 1"):
        Targets(rate, None, 0.95)


SCORES = st.floats(0, 1, width=32) | st.sampled_from([0.0, 0.5, 1.0])
RATES = st.none() | st.floats(0.05, 0.95)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(SCORES | st.just(-math.inf), min_size=5, max_size=30),
    st.lists(SCORES | st.just(math.inf), min_size=5, max_size=30),
    st.tuples(RATES, RATES).filter(any),
)
def test_a_threshold_is_given_exactly_when_one_meets_the_targets(defective, good, rates):
    recall, false_reject = rates

    def meets(at):
        low = exact_lower_bound(sum(score >= at for score in defective), len(defective))
        high = exact_upper_bound(sum(score >= at for score in good), len(good))
        return low >= (recall or 0) and high <= (false_reject or 1)

    if any(meets(at) for at in (0, 1, *defective) if at >= 0):
        chosen = Targets(recall, false_reject, 0.95).threshold(defective, good)
        assert 0 <= chosen <= 1 and meets(chosen)
    else:
        with pytest.raises(UnprovenError):
            Targets(recall, false_reject, 0.95).threshold(defective, good)


def test_the_stated_confidence_holds_on_new_tablets():
    rng, targets = np.random.default_rng(0), Targets(0.8, None, 0.9)
    true_recalls = [1 - targets.threshold(rng.random(40).tolist(), []) for _ in range(1000)]
    assert 0.9 <= np.mean(np.array(true_recalls) >= 0.8) < 0.96

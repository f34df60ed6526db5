import pytest
from scipy.stats import binomtest

from pvedge.errors import PvedgeError
from pvedge.evaluation.statistics import exact_lower_bound, exact_upper_bound, more_needed


def test_eight_of_eight_prove_69_percent_and_95_percent_takes_59():
    assert round(exact_lower_bound(8, 8), 3) == 0.688
    assert more_needed(0, 0, 0.95) == 59 == 8 + more_needed(8, 8, 0.95)
    assert more_needed(59, 59, 0.95) == 0


@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.99])
@pytest.mark.parametrize(("successes", "total"), [(0, 5), (5, 5), (40, 42), (1, 300)])
def test_bounds_agree_with_scipy_and_more_needed_is_the_fewest(successes, total, confidence):
    low = binomtest(successes, total, alternative="greater").proportion_ci(confidence).low
    high = binomtest(successes, total, alternative="less").proportion_ci(confidence).high
    assert exact_lower_bound(successes, total, confidence) == pytest.approx(low)
    assert exact_upper_bound(successes, total, confidence) == pytest.approx(high)

    more = more_needed(successes, total, 0.98, confidence)
    one_short, enough = (exact_lower_bound(successes + n, total + n, confidence) for n in (more - 1, more))
    assert one_short < 0.98 <= enough


def test_no_tablets_prove_nothing():
    assert (exact_lower_bound(0, 0), exact_upper_bound(0, 0)) == (0, 1)


def test_impossible_demands_are_refused():
    with pytest.raises(PvedgeError, match="perfect"):
        more_needed(8, 8, 1.0)
    with pytest.raises(PvedgeError, match="between 0 and 1"):
        exact_lower_bound(8, 8, 95)

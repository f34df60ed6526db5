import numpy as np
import pytest
from scipy.stats import binomtest

from pvedge.evaluation.statistics import Counts, compare, holm, mcnemar

TRUTH = np.arange(200) < 100


def model(error_rate, seed):
    return TRUTH ^ (np.random.default_rng(seed).random(200) < error_rate)


def test_mcnemar_is_the_exact_two_sided_binomial_test():
    for a, b in [(16, 12), (4, 0), (0, 30), (5, 5), (2000, 2100)]:
        assert mcnemar(a, b) == pytest.approx(binomtest(a, a + b).pvalue)
    assert mcnemar(0, 0) == 1


def test_holm_keeps_the_order_never_lowers_a_later_p_and_stops_at_one():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


def test_the_paired_bootstrap_equals_one_over_images():
    a, b = model(0.1, 1), model(0.25, 2)
    drawn = np.random.default_rng(0).integers(0, 200, (10_000, 200))
    f1_a, f1_b = (2 * (m & TRUTH)[drawn].sum(1) / (m[drawn].sum(1) + TRUTH[drawn].sum(1)) for m in (a, b))
    result = compare(a, b, TRUTH)
    difference = result.f1_difference
    assert difference.value == pytest.approx(Counts.of(a, TRUTH).f1.value - Counts.of(b, TRUTH).f1.value)
    assert [difference.low, difference.high] == pytest.approx(
        np.percentile(f1_a - f1_b, [2.5, 97.5]), abs=0.005
    )
    assert result.only_a_right - result.only_b_right == np.sum(a == TRUTH) - np.sum(b == TRUTH)
    assert 0 < result.bootstrap_p < 0.01 > result.mcnemar_p


def test_a_model_does_not_differ_from_itself():
    result = compare(model(0.1, 1), model(0.1, 1), TRUTH)
    assert (result.f1_difference.value, result.mcnemar_p, result.bootstrap_p) == (0, 1, 1)


@pytest.mark.parametrize("nothing", [[], [False] * 5])
def test_without_defects_or_flags_the_difference_is_undefined(nothing):
    assert compare(nothing, nothing, nothing).f1_difference.value is None

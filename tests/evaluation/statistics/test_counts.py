import itertools

import numpy as np
import pytest
from scipy.stats import binomtest

from pvedge.evaluation.statistics import ConfusionMatrix, Counts, Estimate, macro_f1, wilson

METRICS = ("accuracy", "precision", "recall", "false_reject", "f1", "f2")


def test_wilson_agrees_with_scipy():
    for successes, total in [(0, 1), (1, 1), (0, 60), (7, 12), (89, 100), (10_000, 10_000)]:
        theirs = binomtest(successes, total).proportion_ci(method="wilson")
        ours = wilson(successes, total)
        assert (ours.low, ours.high) == pytest.approx(theirs)


def test_counts_come_from_flags_and_truth():
    assert Counts.of([1, 1, 1, 0, 0, 0, 0, 1, 0, 0], [1, 0, 0, 1, 1, 1, 0, 1, 0, 1]) == Counts(2, 2, 4, 2)
    with pytest.raises(ValueError, match="same shape"):
        Counts.of([True], [True, False])


def test_f2_weighs_a_miss_four_times_a_false_reject():
    assert Counts(tp=10, fp=4, fn=0, tn=9).f2.value == Counts(tp=10, fp=0, fn=1, tn=9).f2.value == 50 / 54


def test_a_ratio_over_nothing_is_undefined_and_clears_no_bound():
    only_good = Counts(tp=0, fp=0, fn=0, tn=20)
    assert only_good.recall == only_good.precision == only_good.f1 == Estimate(None, 0, 1)
    assert str(only_good.recall) == "undefined"
    assert only_good.f_score(2) == 0


def test_no_small_sample_claims_certainty_and_every_interval_holds_its_value():
    for cells in itertools.product((0, 1, 7), repeat=4):
        for metric in METRICS:
            estimate = getattr(Counts(*cells), metric)
            assert 0 <= estimate.low < estimate.high <= 1, (cells, metric)
            assert estimate.value is None or estimate.low <= estimate.value <= estimate.high


def test_the_bootstrap_over_cells_is_seeded_and_equals_one_over_images():
    counts = Counts(tp=73, fp=42, fn=27, tn=58)
    images = np.repeat(np.arange(4), [73, 42, 27, 58])
    drawn = np.random.default_rng(0).choice(images, (10_000, 200))
    tp, fp, fn = ((drawn == cell).sum(axis=1) for cell in range(3))
    expected = np.percentile(2 * tp / (2 * tp + fp + fn), [2.5, 97.5])
    assert [counts.f1.low, counts.f1.high] == pytest.approx(expected, abs=0.005)
    assert counts.f1 == counts.f1


def test_an_image_left_unclassified_stays_in_its_row():
    confusion = ConfusionMatrix.of(
        ["normal", "chip", "unused"],
        ["normal", "normal", "chip", "chip", "chip"],
        ["normal", "chip", "chip", None, "normal"],
    )
    assert confusion.rows == ((1, 1, 0), (1, 1, 0), (0, 0, 0))
    assert confusion.unclassified == (0, 1, 0)


def test_the_macro_mean_passes_over_a_class_that_never_occurs():
    classes = [Counts(1, 1, 1, 2), Counts(1, 1, 2, 1), Counts(0, 0, 0, 5)]
    assert macro_f1(classes) == pytest.approx((1 / 2 + 2 / 5) / 2)
    assert macro_f1([Counts(0, 0, 0, 5)]) is None


def test_a_class_outside_the_matrix_is_not_dropped():
    with pytest.raises(ValueError, match="crack"):
        ConfusionMatrix.of(["normal", "chip"], ["crack"], ["chip"])

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm

from pvedge.evaluation.statistics import Counts, auroc, curve


def test_auroc_is_the_mann_whitney_share_and_the_curve_counts_ties_as_defective():
    rng = np.random.default_rng(0)
    for size in range(2, 40):
        positive = rng.permutation(size) < rng.integers(1, size)
        scores = rng.integers(0, 5, size) + positive
        u = mannwhitneyu(scores[positive], scores[~positive], method="asymptotic").statistic
        area = auroc(scores, positive)
        assert area.value == pytest.approx(u / positive.sum() / (~positive).sum())
        assert 0 <= area.low <= area.value <= area.high <= 1

        points = curve(scores, positive)
        counts = [Counts.of(scores >= threshold, positive) for threshold in points.thresholds]
        assert list(zip(points.tp, points.fp, strict=True)) == [(each.tp, each.fp) for each in counts]


def test_perfect_separation_proves_more_with_more_tablets_and_never_everything():
    few, many = (auroc(np.arange(2 * n), np.arange(2 * n) >= n) for n in (3, 50))
    assert few.value == many.value == many.high == 1
    assert few.low < 0.6 < 0.95 < many.low < 1
    assert auroc(-np.arange(6), np.arange(6) >= 3).high == pytest.approx(1 - few.low)


@pytest.mark.parametrize(("shift", "invisible"), [(1, 0), (2.5, 0), (4, 0), (6, 0.3)])
def test_the_interval_covers_the_true_area(shift, invisible):
    rng = np.random.default_rng(0)
    positive = np.arange(120) < 30
    truth = invisible / 2 + (1 - invisible) * norm.cdf(shift / np.sqrt(2))
    trials = [
        auroc(rng.normal(size=120) + shift * positive * (rng.random(120) >= invisible), positive)
        for _ in range(400)
    ]
    assert np.mean([trial.low <= truth <= trial.high for trial in trials]) >= 0.93


def test_one_class_has_no_auroc_and_a_nan_score_is_refused():
    assert auroc([0.1, 0.2], [False, False]).value is None
    with pytest.raises(ValueError, match="number"):
        auroc([0.1, np.nan], [False, True])

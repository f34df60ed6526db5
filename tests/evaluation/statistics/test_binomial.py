import numpy as np
import pytest
from scipy.stats import beta, binom

from pvedge.evaluation.statistics import exact_lower_bound
from pvedge.evaluation.statistics.intervals import binomial_cdf


@pytest.mark.parametrize("seed", range(40))
def test_the_tail_and_its_bound_agree_with_scipy_from_one_trial_to_a_hundred_thousand(seed):
    rng = np.random.default_rng(seed)
    total, share = round(10 ** rng.uniform(0, 5)), rng.uniform(0.001, 0.999)
    count = max(1, int(rng.binomial(total, share)))
    assert binomial_cdf(count, total, share) == pytest.approx(binom.cdf(count, total, share), rel=1e-7)
    assert exact_lower_bound(count, total) == pytest.approx(
        beta.ppf(0.05, count, total - count + 1), abs=1e-9
    )

import numpy as np
import pytest

from pvedge.teaching.tolerances import review_limit


@pytest.mark.parametrize(("count", "share"), [(8, 0.078), (20, 0.04), (80, 0.04)])
def test_new_good_tablets_are_flagged_at_the_intended_rate(count, share):
    rng = np.random.default_rng(count)
    batches = np.exp(rng.normal(0, 0.08, (1000, count + 50)))
    flagged = np.mean([batch[count:] >= review_limit(batch[:count]) for batch in batches])
    assert flagged == pytest.approx(share, abs=0.012)


@pytest.mark.parametrize("seed", range(20))
def test_a_damaged_tablet_hardly_raises_the_limit_however_far_it_lies(seed):
    good = np.exp(np.random.default_rng(seed).normal(0, 0.06, 30))
    limits = [review_limit(np.append(good, damaged)) for damaged in (1.6, 100)]
    assert limits[0] == limits[1] < 1.04 * review_limit(good)

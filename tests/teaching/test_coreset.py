import numpy as np
import pytest

from pvedge.teaching.coreset import farthest_points


@pytest.mark.parametrize("seed", range(5))
def test_each_pick_is_the_farthest_from_those_before_it(seed):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(int(rng.integers(200, 4000)), 8)) * rng.uniform(0.1, 3, 8)).astype(np.float32)
    first, *others = farthest_points(points, 100)
    gaps = np.linalg.norm(points - points[first], axis=1)
    for pick in others:
        assert gaps[pick] == pytest.approx(gaps.max(), rel=1e-3)
        gaps = np.minimum(gaps, np.linalg.norm(points - points[pick], axis=1))


def test_identical_points_still_fill_the_bank():
    assert len(farthest_points(np.ones((3000, 4), np.float32), 50)) == 50

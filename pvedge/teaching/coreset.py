"""Coreset subsampling by greedy k-center selection, as in PatchCore."""

import numpy as np
from numpy.typing import NDArray

from pvedge.teaching.features import Floats

_SHORTLIST = 512
_BLOCK = 512


def coreset(points: Floats, count: int) -> Floats:
    """The mean of the points nearest to each of `count` far-apart ones.

    Far-apart seeds keep what is rare, such as an imprint. Averaging takes the noise out of what is common.
    """
    seeds = points[farthest_points(points, count)]
    ends, starts = _factors(seeds)[0], _factors(points)[1]
    blocks = (starts[first : first + _BLOCK] for first in range(0, len(points), _BLOCK))
    nearest = np.concatenate([(block @ ends.T).argmin(axis=1) for block in blocks])
    sums = np.stack([np.bincount(nearest, channel, len(seeds)) for channel in points.T], axis=1)
    sizes = np.bincount(nearest, minlength=len(seeds))[:, None]
    return np.where(sizes > 0, sums / sizes.clip(1), seeds).astype(np.float32)


def farthest_points(points: Floats, count: int) -> NDArray[np.intp]:
    """The indices of `count` rows, each the farthest from those chosen before it.

    Picks come from a shortlist for as long as no other point can be farther, which gives the plain greedy
    result with a few matrix products in place of one pass over all points for each pick.
    """
    if len(points) <= count:
        return np.arange(len(points))
    chosen: list[int] = []
    ends, starts = _factors(points)
    gaps = np.full(len(points), np.inf, np.float32)
    while len(chosen) < count:
        shortlist = np.argpartition(-gaps, min(_SHORTLIST, len(points)) - 1)[:_SHORTLIST]
        near_ends, near_starts, near_gaps = ends[shortlist], starts[shortlist].T.copy(), gaps[shortlist]
        floor, first = near_gaps.min(), len(chosen)
        while len(chosen) < count and near_gaps[best := near_gaps.argmax()] >= floor:
            chosen.append(int(shortlist[best]))
            np.minimum(near_gaps, near_ends[best] @ near_starts, out=near_gaps)
        np.minimum(gaps, (ends[chosen[first:]] @ starts.T).min(axis=0), out=gaps)
    return np.array(chosen)


def _factors(points: Floats) -> tuple[Floats, Floats]:
    """A row of the first times a row of the second is the squared distance between those two points."""
    norms = np.einsum("ij,ij->i", points, points)[:, None]
    ones = np.ones_like(norms)
    return np.hstack([-2 * points, norms, ones]), np.hstack([points, ones, norms])

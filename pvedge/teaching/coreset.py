"""Choosing a few points that leave no point far from all of them."""

import numpy as np
from numpy.typing import NDArray

from pvedge.teaching.features import Floats

_SHORTLIST = 1024
_BLOCK = 1024


def representatives(points: Floats, count: int) -> Floats:
    """The mean of the points nearest to each of `count` far-apart ones.

    Far-apart seeds keep what is rare, such as an imprint. Averaging takes the noise out of what is common.
    """
    seeds = points[farthest_points(points, count)]
    halves = 0.5 * np.square(seeds).sum(axis=1)
    blocks = (points[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
    nearest = np.concatenate([(block @ seeds.T - halves).argmax(axis=1) for block in blocks])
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
    norms = np.einsum("ij,ij->i", points, points)
    gaps = np.full(len(points), np.inf, np.float32)
    while len(chosen) < count:
        shortlist = np.argpartition(-gaps, min(_SHORTLIST, len(points)) - 1)[:_SHORTLIST]
        near, near_norms, near_gaps = points[shortlist], norms[shortlist], gaps[shortlist]
        floor, first = near_gaps.min(), len(chosen)
        while len(chosen) < count and near_gaps[best := near_gaps.argmax()] >= floor:
            chosen.append(int(shortlist[best]))
            np.minimum(near_gaps, near_norms + near_norms[best] - near @ (2 * near[best]), out=near_gaps)
        new = chosen[first:]
        np.minimum(gaps, ((-2 * points[new]) @ points.T + norms[new, None]).min(axis=0) + norms, out=gaps)
    return np.array(chosen)

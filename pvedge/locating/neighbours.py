"""The size check. A photo has no absolute scale, so each tablet is compared with the others in it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import Problem
from pvedge.locating.detection import Detection

LEAST_SIZE_TOLERANCE = 0.12
"""A log ratio of lengths. Tilting the camera by 25 degrees makes neighbours differ by about half of it."""

_NEIGHBOURS = 5  # Near ones only, as perspective changes the scale across a tray.
_OUTLINE_ERROR_PX = 3
_GROUP_JUMP = 1.25  # The jump that separates two groups, in tolerances.
_MEDIANS_TOLERATED = 4


def size_problems(tablets: Sequence[Detection], tolerance: float) -> list[Problem | None]:
    """For each whole tablet of one photo: whether its length disagrees with most of the others'."""
    problems = []
    for tablet, near, far in zip(tablets, _size_gaps(tablets), _group_gaps(tablets, tolerance), strict=True):
        least = max(tolerance, _OUTLINE_ERROR_PX / tablet.length_px)
        gap = near if abs(near) > least else far
        problems.append(_size_problem(float(np.exp(gap))) if abs(gap) > least else None)
    return problems


def size_tolerance(photos: Sequence[Sequence[Detection]]) -> float:
    """The tolerance for the good tablets of these photos: the minimum, unless their sizes really vary."""
    gaps = [abs(gap) for tablets in photos if len(tablets) > 2 for gap in _size_gaps(tablets)]
    return round(max(LEAST_SIZE_TOLERANCE, _MEDIANS_TOLERATED * float(np.median(gaps or [0]))), 3)


def _size_gaps(tablets: Sequence[Detection]) -> NDArray[np.float64]:
    """For each tablet, the log ratio of its length to a neighbour's: the median one by absolute value."""
    if len(tablets) < 2:
        return np.zeros(len(tablets))
    places = np.array([complex(each.window.cx, each.window.cy) for each in tablets])
    logs = np.log([each.length_px for each in tablets])
    distances = np.abs(places[:, None] - places)
    np.fill_diagonal(distances, np.inf)
    count = min(_NEIGHBOURS, len(tablets) - 1)
    gaps = logs[:, None] - logs[np.argsort(distances, axis=1, kind="stable")[:, :count]]
    middle = np.argsort(np.abs(gaps), axis=1, kind="stable")[:, (count - 1) // 2]
    return np.asarray(gaps[np.arange(len(tablets)), middle])


def _group_gaps(tablets: Sequence[Detection], tolerance: float) -> NDArray[np.float64]:
    """As `_size_gaps`, for tablets of another size that lie together and so agree with their neighbours.

    Perspective changes lengths smoothly, so a jump in the sorted lengths separates two groups. The gap is 0
    in a group that outnumbers every other. Elsewhere it is measured to the median of the other groups.
    """
    logs = np.log([each.length_px for each in tablets])
    ranked = np.sort(logs)
    groups = np.searchsorted(ranked[1:][np.diff(ranked) > _GROUP_JUMP * tolerance], logs, side="right")
    counts, gaps = np.bincount(groups), np.zeros(len(logs))
    for group, count in enumerate(counts):
        if count <= np.delete(counts, group).max(initial=0):
            others = np.sort(logs[groups != group])
            gaps[groups == group] = logs[groups == group] - others[(len(others) - 1) // 2]
    return gaps


def _size_problem(ratio: float) -> Problem:
    difference = f"{1 - ratio:.0%} shorter" if ratio < 1 else f"{ratio - 1:.0%} longer"
    return Problem("size", f"{difference} than the tablets beside it")

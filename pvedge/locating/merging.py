"""One find for each tablet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pvedge.locating.located import Located

_TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)]).astype(np.float32)
_INSIDE = 0.7
_DUST = 0.08  # Of a tablet's length.
SURE = 0.97
LEAST_CONFIDENCE = 0.25
_CONVINCING = 0.88
_MOST_CLUTTER = 40


def merged(finds: Sequence[Located]) -> list[Located]:
    """Without repeats, marks on a tablet, and outlines around several tablets. Neighbours are all kept."""
    if len(finds) < 2:
        return list(finds)
    # Clear fragments go first: the halves of a snapped tablet, lying together, also pass for a whole one.
    finds = sorted(finds, key=lambda each: (min(each.confidence, each.fragment) < SURE, -each.confidence))
    inside = _shares_inside(np.stack([each.outline for each in finds])) > _INSIDE
    kept = np.zeros(len(finds), bool)
    for index, find in enumerate(finds):
        held = kept & inside[:, index]
        if not (kept & inside[index]).any() and _owns(find, [finds[i] for i in np.flatnonzero(held)]):
            kept &= ~held
            kept[index] = True
    return [finds[index] for index in np.flatnonzero(kept)]


def _owns(outer: Located, held: list[Located]) -> bool:
    """Whether the finds already kept inside `outer` are only its imprint, specks or one of its colours."""
    if not held:
        return True
    if sum(map(_area, held)) > 0.75 * _area(outer):
        return False
    return outer.confidence >= (0.5 if all(each.fragment > 0.5 for each in held) else 0.85)


def _area(find: Located) -> float:
    x, y = (find.outline - find.outline[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _shares_inside(outlines: NDArray[np.float32]) -> NDArray[np.float64]:
    """[i, j] is the share of shape i that lies in the convex hull of shape j."""
    low, high = outlines.min(axis=1), outlines.max(axis=1)
    inner, outer = np.nonzero(((low[:, None] < high) & (high[:, None] > low)).all(axis=2))
    centres = outlines.mean(axis=1, keepdims=True)
    # Two rings of probes, each standing for half of the area.
    probes = np.hstack([centres + reach * (outlines[:, ::4] - centres) for reach in (0.5, 0.87)])
    reaches = (outlines @ _DIRECTIONS).max(axis=1, keepdims=True)
    shares = np.zeros((len(outlines), len(outlines)))
    shares[inner, outer] = ((probes @ _DIRECTIONS)[inner] <= reaches[outer]).all(axis=2).mean(axis=1)
    return shares


def discounted(finds: Sequence[Located], astray: int) -> list[Located]:
    """Where many of the finder's guesses went `astray`, as among leaves or keys, each find is less likely.

    One that is sure by itself is never dropped: at worst it becomes uncertain.
    """
    clutter = 1 + astray / (1 + sum(each.confidence >= SURE for each in finds))
    odds_against = min(clutter, _MOST_CLUTTER) ** 1.5
    kept = []
    for find in finds:
        confidence = find.confidence / (find.confidence + odds_against * (1 - find.confidence))
        if confidence >= LEAST_CONFIDENCE or find.confidence >= SURE:
            kept.append(replace(find, confidence=confidence))
    if any(each.confidence >= _CONVINCING for each in kept):
        return kept
    # A photo of tablets nearly always has one clear one; without it, the rest only may be tablets.
    return [replace(each, confidence=each.confidence / 2) for each in kept]


def without_dust(finds: Sequence[Located]) -> list[Located]:
    """Without the doubtful specks that are far smaller than the smallest tablet."""
    tablets = [each.window.width for each in finds if each.confidence >= SURE and each.fragment < 0.5]
    least = _DUST * min(tablets, default=0)
    return [each for each in finds if each.confidence >= SURE or each.window.width >= least]


def in_reading_order(finds: Sequence[Located]) -> list[Located]:
    """Rows from the top, each from the left. A row is whatever is level with its highest tablet."""
    rows: list[list[Located]] = []
    for find in sorted(finds, key=lambda each: each.window.cy):
        if rows and find.window.cy < rows[-1][0].box[3]:
            rows[-1].append(find)
        else:
            rows.append([find])
    return [find for row in rows for find in sorted(row, key=lambda each: each.window.cx)]

"""Whether the tablets of a batch are of one product, by their proportions and their colour.

Tablets are grouped by single linkage. A range of lamps or tilts is then one group, and only a gap parts two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.data.loader import LoadedTablet
from pvedge.locating.measures import Measures
from pvedge.locating.neighbours import size_problems, size_tolerance
from pvedge.teaching.batch import by_photo, detections

OTHER_SHAPE = "another shape than the others"
OTHER_COLOUR = "another colour than the others"

# Each array is in the order: log elongation, log brightness, red's share less blue's, green's share.
_GAPS = np.array([0.2, 0.2, 0.05, 0.02])
# As far as its table differs, so may a tablet, up to what a lamp can do. Lamps differ little in green.
_MOST_BY_LIGHT = np.array([0, np.inf, 0.2, 0.025])
_BY_SATURATION = 0.15  # Glare and exposure change a strong colour by this share of its distance from grey.
_SECOND_FACE_SHARE = 1 / 3
_SECOND_SHADE_SHARE = 0.1

_Rows = NDArray[np.float64]


@dataclass(frozen=True)
class Group:
    """Tablets that are alike, and how they differ from the batch's largest group."""

    tablets: Sequence[LoadedTablet]
    reason: str

    def could_be_a_face(self, batch_size: int) -> bool:
        """Whether so many differ, and only in colour or shade, that they may show a second face."""
        if self.reason == OTHER_COLOUR:
            return len(self.tablets) >= _SECOND_FACE_SHARE * batch_size
        return self.reason != OTHER_SHAPE and len(self.tablets) > max(1, _SECOND_SHADE_SHARE * batch_size)


def odd_groups(tablets: Sequence[LoadedTablet]) -> list[Group]:
    """Every group but the largest."""
    if not tablets:
        return []
    own = np.array([[np.log(each.measures["elongation"]), *_colour(each.measures, "")] for each in tablets])
    tables = np.array([[0, *_colour(each.measures, "table_")] for each in tablets])
    saturation = np.abs(own[:, 2:] - (0, 1 / 3)).sum(axis=1, keepdims=True)
    gaps = _GAPS + _BY_SATURATION * saturation * (0, 0, 1, 1)

    def offsets(index: int, others: NDArray[np.intp]) -> _Rows:
        """In tolerances."""
        by_light = np.minimum(np.abs(tables[index] - tables[others]), _MOST_BY_LIGHT)
        return np.asarray((own[index] - own[others]) / (np.minimum(gaps[index], gaps[others]) + by_light))

    groups, left = [], np.arange(len(tablets))
    while len(left):
        group, left = [int(left[0])], left[1:]
        for member in group:
            linked = np.abs(offsets(member, left)).max(axis=1, initial=0) <= 1
            group += left[linked].tolist()
            left = left[~linked]
        groups.append(sorted(group))
    main, *others = sorted(groups, key=len, reverse=True)
    return [
        Group([tablets[index] for index in group], _reason(offsets(group[0], np.array(main))))
        for group in others
    ]


def odd_sizes(tablets: Sequence[LoadedTablet]) -> dict[LoadedTablet, str]:
    """The tablets that are longer or shorter than those beside them."""
    photos = by_photo(tablets)
    tolerance = size_tolerance(list(map(detections, photos)))
    return {
        each: problem.reason
        for photo in photos
        for each, problem in zip(photo, size_problems(detections(photo), tolerance), strict=True)
        if problem
    }


def _colour(measures: Measures, prefix: str) -> tuple[float, float, float]:
    brightness, red, blue = (measures[prefix + name] for name in ("brightness", "red", "blue"))
    return float(np.log(brightness)), (red - blue) / (red + 1 + blue), 1 / (red + 1 + blue)


def _reason(offsets: _Rows) -> str:
    """From the offsets of one tablet to each of the largest group."""
    shape, shade, *tint = offsets[np.abs(offsets).max(axis=1).argmin()]
    if abs(shape) > 1:
        return OTHER_SHAPE
    if np.abs(tint).max() > 1:
        return OTHER_COLOUR
    return f"{'darker' if shade < 0 else 'paler'} than the others, on the same table"

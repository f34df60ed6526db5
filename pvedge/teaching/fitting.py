"""From the features of good tablets to a graph and its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pvedge.data.loader import LoadedTablet
from pvedge.model import Thresholds
from pvedge.teaching.batch import by_photo
from pvedge.teaching.cross_validation import HeldOut, cross_validate
from pvedge.teaching.features import Features, Floats, Mask
from pvedge.teaching.graphs import as_score, taught_graph
from pvedge.teaching.memory_bank import memory_bank
from pvedge.teaching.tolerances import DAMAGE_RATIO, component_weights, review_limit

# Each is a multiple of a distance.
_BAND = 1.2  # From the review band's start to its end.
_ONE_PHOTO = 1.1  # Its tablets share one light and one focus, which the next photo will not.
# A photo that alone shows a face lies far from the others, and must not lift the threshold above defects.
_MOST_BY_PHOTO = 1.25

_VISIBLE = 0.52
"""The least limit. On a flawless tablet, JPEG blocks that no eye sees come near this distance."""


@dataclass(frozen=True, eq=False)
class Fit:
    """What cross-validation says of the `members` of a batch."""

    features: Features
    members: Mask
    weights: Floats
    scores: Floats
    """Of every tablet of the batch, held out with its photo."""
    thresholds: Thresholds
    photos: int

    def graph(self, without: Sequence[int] = ()) -> bytes:
        """With a memory bank of the members, less those at the indices `without`."""
        members = self.members & ~np.isin(np.arange(len(self.members)), without)
        return taught_graph(self.features, memory_bank(self.features, members), self.weights)


def fit(
    tablets: Sequence[LoadedTablet], features: Features, members: Mask, singly: HeldOut, threads: int | None
) -> Fit:
    """`singly` has each tablet held out alone. For the thresholds, whole photos are held out."""
    sizes = [len(photo) for photo in by_photo(tablets)]
    groups = np.repeat(np.arange(len(sizes)), sizes)
    photos, count = len(np.unique(groups[members])), int(members.sum())
    limit, held_out = review_limit(singly.components[members, 0]), singly
    if photos == 1:
        limit *= _ONE_PHOTO
    elif photos < count:
        held_out = cross_validate(features, members, groups, threads)
        limit = float(np.clip(review_limit(held_out.components[members, 0]), limit, _MOST_BY_PHOTO * limit))
    limit = min(max(limit, _VISIBLE), DAMAGE_RATIO * float(np.median(singly.components[members, 0])))
    weights = component_weights(singly.components[members], limit)
    start = limit * float(weights[0])
    origin = f"{count} good tablets, each scored without {'itself' if photos == 1 else 'its photo'}"
    thresholds = Thresholds(defective=as_score(_BAND * start), review=as_score(start), origin=origin)
    return Fit(features, members, weights, as_score(held_out.distances(weights)), thresholds, photos)

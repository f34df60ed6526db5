"""Telling the photos that shaped a model from those that can measure it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pvedge.data import NORMAL
from pvedge.data.tablets import is_guessed
from pvedge.evaluation.observation import Observation, Seen
from pvedge.imaging.fingerprint import find_copies
from pvedge.model import SeenImage

FITTED = ("trained", "taught", "calibrated")
"""The roles of photos that went into the graph. The others only chose an epoch or a threshold."""


def mark_seen(observations: Sequence[Observation], known: Sequence[SeenImage]) -> tuple[Observation, ...]:
    """`observations`, with `seen` set on each photo that is one of `known`, a copy, or of the same tablet."""
    by_hash = defaultdict(list)
    for image in known:
        by_hash[image.sha256].append(image)
    readable = [each for each in observations if each.readable]
    copies = find_copies([each.fingerprint for each in readable], [image.fingerprint for image in known])
    marked = {}
    for each, indices in zip(readable, copies, strict=True):
        matches = [Seen(image.role, copy=False) for image in by_hash.get(each.sha256, ())]
        matches += [Seen(known[index].role, copy=True) for index in indices if _agree(known[index], each)]
        if matches:
            marked[each] = min(matches, key=_is_unfitted)
    marked = _of_seen_tablets(readable, marked) | marked
    return tuple(replace(each, seen=marked.get(each)) for each in observations)


def _is_unfitted(seen: Seen) -> bool:
    return seen.role not in FITTED


def _of_seen_tablets(
    observations: Sequence[Observation], marked: Mapping[Observation, Seen]
) -> dict[Observation, Seen]:
    """By a CSV's tablet column only: a guess from folder names may join a whole lot."""
    tablets = defaultdict(list)
    for each, seen in marked.items():
        if each.sample.tablet and not is_guessed(each.sample.tablet):
            tablets[each.sample.tablet, each.sample.defective].append(seen)
    first = {tablet: min(roles, key=_is_unfitted).role for tablet, roles in tablets.items()}
    return {
        each: Seen(role, copy=False, same_tablet=True)
        for each in observations
        if (role := first.get((each.sample.tablet or "", each.sample.defective)))
    }


def _agree(image: SeenImage, observation: Observation) -> bool:
    # A look-alike of the other class may differ by a defect too small for a fingerprint. Leaving it out
    # would drop the hardest cases from the metrics.
    return not image.labels or (image.labels != (NORMAL,)) == observation.sample.defective

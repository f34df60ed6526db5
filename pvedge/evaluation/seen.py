"""Telling the photos that shaped a model from those that can measure it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pvedge.datasets import NORMAL
from pvedge.evaluation.observation import Observation, Seen
from pvedge.imaging.fingerprint import find_copies
from pvedge.modelfile import SeenImage

FITTED = ("trained", "taught", "calibrated")
"""The roles of photos that went into the graph. The others only chose an epoch or a threshold."""


def mark_seen(observations: Sequence[Observation], known: Sequence[SeenImage]) -> tuple[Observation, ...]:
    """`observations`, with `seen` set on each photo that is one of `known` or a copy of one."""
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
            marked[each] = replace(each, seen=min(matches, key=lambda seen: seen.role not in FITTED))
    return tuple(marked.get(each, each) for each in observations)


def _agree(image: SeenImage, observation: Observation) -> bool:
    # A look-alike of the other class may differ by a defect too small for a fingerprint. Leaving it out
    # would drop the hardest cases from the metrics.
    return not image.labels or (image.labels != (NORMAL,)) == observation.sample.defective

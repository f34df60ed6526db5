"""Making the splits that a dataset lacks."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from pvedge.data.entries import Parts
from pvedge.data.names import plain
from pvedge.data.samples import Sample, Split

HELD_OUT_SHARE = 0.15
_FEWEST_FOR_A_TEST_PART = 10  # Tablets in the smaller class. With fewer, training needs them more.


def linked_groups(keys: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """The indices of `keys`, grouped so that any two that share a key are together."""
    leaders = list(range(len(keys)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    first: dict[Hashable, int] = {}
    for index, own in enumerate(keys):
        for key in own:
            leaders[leader(index)] = leader(first.setdefault(key, index))
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for index in range(len(keys)):
        groups[leader(index)].append(index)
    return list(groups.values())


def make_split(groups: Sequence[Sequence[Sample]], seed: int, *, with_test: bool) -> list[Sample]:
    """Deal whole groups out to train, val and perhaps test, evenly over classes and defect kinds."""
    classes: defaultdict[bool, list[Sequence[Sample]]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: (_kinds(group), _draw(group, seed))):
        classes[any(sample.defective for sample in group)].append(group)
    with_test = with_test and min(map(len, classes.values()), default=0) >= _FEWEST_FOR_A_TEST_PART

    dealt = []
    for ordered in classes.values():
        held_out = _held_out_places(ordered, ("val", "test") if with_test else ("val",))
        for place, group in enumerate(ordered):
            dealt += [replace(sample, split=held_out.get(place, "train")) for sample in group]
    return sorted(dealt, key=lambda sample: sample.name)


def _held_out_places(ordered: Sequence[Sequence[Sample]], parts: tuple[Split, ...]) -> dict[int, Split]:
    """Evenly spaced places in a list sorted by kind, which gives each kind its share."""
    # The first group of each kind stays in training: a kind that is never shown cannot be learnt.
    free = [place for place in range(1, len(ordered)) if _kinds(ordered[place]) == _kinds(ordered[place - 1])]
    free = free or list(range(1, len(ordered)))
    count = min(len(free), len(parts) * max(1, round(HELD_OUT_SHARE * len(ordered))))
    return {
        free[(2 * turn + 1) * len(free) // (2 * count)]: parts[turn % len(parts)] for turn in range(count)
    }


def _kinds(group: Sequence[Sample]) -> list[str]:
    return sorted({label for sample in group for label in sample.labels})


def _draw(group: Sequence[Sample], seed: int) -> tuple[bytes, Parts]:
    """A random rank that is the same on any machine, zipped or not, wherever the dataset lies."""
    first = min(sample.entry.parts for sample in group)
    return hashlib.sha256(f"{seed}/{plain(first[-1])!a}".encode()).digest(), first

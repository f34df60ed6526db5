"""Making the splits that a dataset lacks, and keeping an image or a tablet from leaking across them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pvedge.data.files import Parts
from pvedge.data.names import normalise_name
from pvedge.data.samples import DEFECTIVE, SPLITS, Sample, Split, Splits, first_few
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging.fingerprint import find_copies

HELD_OUT_SHARE = 0.15
_MIN_TABLETS_FOR_TEST = 10  # Tablets in the smaller class. With fewer, training needs them more.

Groups = Iterable[Sequence[Sample]]


def linked_groups(keys: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """The indices of `keys`, grouped so that any two that share a key are together (union-find)."""
    parents = list(range(len(keys)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = index = parents[parents[index]]
        return index

    first: dict[Hashable, int] = {}
    for index, own in enumerate(keys):
        for key in own:
            parents[root(index)] = root(first.setdefault(key, index))
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for index in range(len(keys)):
        groups[root(index)].append(index)
    return list(groups.values())


def make_split(groups: Sequence[Sequence[Sample]], seed: int, *, with_test: bool) -> list[Sample]:
    """A stratified group split into train, val and perhaps test, by class and defect kind."""
    classes: defaultdict[bool, list[Sequence[Sample]]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: (_kinds(group), _shuffle_key(group, seed))):
        classes[any(sample.defective for sample in group)].append(group)
    with_test = with_test and min(map(len, classes.values()), default=0) >= _MIN_TABLETS_FOR_TEST

    assigned = []
    for ordered in classes.values():
        held_out = _held_out_places(ordered, ("val", "test") if with_test else ("val",))
        for place, group in enumerate(ordered):
            assigned += [replace(sample, split=held_out.get(place, "train")) for sample in group]
    return sorted(assigned, key=lambda sample: sample.name)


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


def _shuffle_key(group: Sequence[Sample], seed: int) -> tuple[bytes, Parts]:
    """A random rank that is the same on any machine, zipped or not, wherever the dataset lies."""
    first = min(sample.entry.parts for sample in group)
    return hashlib.sha256(f"{seed}/{normalise_name(first[-1])!a}".encode()).digest(), first


def sharing_key(groups: Groups, key: Callable[[Sample], Hashable]) -> list[list[Sample]]:
    """Within each group, the samples that have a key in common. An empty key matches nothing."""
    found: list[list[Sample]] = []
    for group in groups:
        by_key = defaultdict(list)
        for sample in group:
            with suppress(PhotoError):  # Whoever decodes the photo reports it.
                by_key[key(sample)].append(sample)
        found += (same for value, same in by_key.items() if value and len(same) > 1)
    return found


def identical_files(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Groups of files with equal bytes. Only those of equal size and excerpt are read whole."""
    alike = sharing_key([samples], lambda sample: sample.entry.size())
    alike = sharing_key(alike, lambda sample: sample.entry.excerpt())
    return sharing_key(alike, lambda sample: hashlib.sha256(sample.read()).digest())


def label_conflicts(groups: Groups) -> list[str]:
    """A description of each group whose labels disagree. Plain "defective" agrees with any defect kind."""
    found = []
    for group in groups:
        by_labels = {sample.labels: sample for sample in group}
        if len(by_labels.keys() - {(DEFECTIVE,)}) > 1 or len({sample.defective for sample in group}) > 1:
            found.append(" = ".join(f"{each.name} ({'+'.join(each.labels)})" for each in by_labels.values()))
    return found


def find_leaks(groups: Groups, what: str) -> tuple[set[str], list[str]]:
    """The names to leave out so that each group lies only in its most held-out split, and a note on it.

    Taking them from training rather than from validation keeps the measured set as the user made it.
    """
    pairs: dict[str, str] = {}
    for group in groups:
        kept = max(group, key=_rank)
        pairs |= {each.name: kept.name for each in group if _rank(each) < _rank(kept)}
    if not pairs:
        return set(), []
    named = first_few((f"{name} = {kept}" for name, kept in pairs.items()), 10)
    return set(pairs), [f"{what} in two splits, so the first of each pair is left out: {named}."]


def _rank(sample: Sample) -> int:
    return SPLITS.index(sample.split or "train")


def check_trainable(splits: Splits) -> Splits:
    for part, samples in (("train", splits.train), ("val", splits.val)):
        for defective, word in ((False, "normal"), (True, "defective")):
            if not any(sample.defective == defective for sample in samples):
                raise DatasetError(
                    f"the {part} split has no {word} photo of its own: add photos of more {word} tablets, "
                    "or pool all splits and deal them afresh with --resplit"
                    + "".join(f" ({note.rstrip('.')})" for note in splits.notes if "left out:" in note)
                )
    return splits


def separate_copies(splits: Splits, fingerprints: Mapping[str, bytes]) -> Splits:
    """`splits` without resaved or resized copies across its parts, from fingerprints by sample name.

    Samples that have no fingerprint are kept. Copies under two labels are named but kept, since a
    defect smaller than a fingerprint can see may be all that tells them apart.
    """
    samples = (*splits.train, *splits.val, *splits.test)
    known = [sample for sample in samples if sample.name in fingerprints]
    prints = [fingerprints[sample.name] for sample in known]
    matches = {tuple(sorted(indices)) for indices in find_copies(prints, prints)}
    groups = [[known[index] for index in indices] for indices in sorted(matches) if len(indices) > 1]
    left_out, notes = find_leaks(
        sharing_key(groups, lambda sample: (sample.defective,)), "Copies of one image are"
    )
    if disagreeing := label_conflicts(groups):
        notes.append(f"These look like one image under two labels; check them: {first_few(disagreeing, 10)}.")
    kept = (sample for sample in samples if sample.name not in left_out)
    return check_trainable(Splits.of(kept, (*splits.notes, *notes)))

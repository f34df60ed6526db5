"""The same image, or the same tablet, in more than one place."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress

from pvedge.data.samples import DEFECTIVE, SPLITS, Sample, Splits, some
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging.fingerprint import find_copies

Groups = Iterable[Sequence[Sample]]


def shared(groups: Groups, key: Callable[[Sample], Hashable]) -> list[list[Sample]]:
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
    """Groups of files with equal bytes. Only those that cheaper signs cannot tell apart are read."""
    alike = shared([samples], lambda sample: sample.entry.size())
    alike = shared(alike, lambda sample: sample.entry.excerpt())
    return shared(alike, lambda sample: hashlib.sha256(sample.read()).digest())


def contradictions(groups: Groups) -> list[str]:
    """In words, each group whose labels disagree. Plain "defective" agrees with any defect kind."""
    found = []
    for group in groups:
        by_labels = {sample.labels: sample for sample in group}
        if len(by_labels.keys() - {(DEFECTIVE,)}) > 1 or len({sample.defective for sample in group}) > 1:
            found.append(" = ".join(f"{each.name} ({'+'.join(each.labels)})" for each in by_labels.values()))
    return found


def leaks(groups: Groups, what: str) -> tuple[set[str], list[str]]:
    """The names to leave out so that each group lies only in its most held-out split, and a note on it.

    Taking them from training rather than from validation keeps the measured set as the user made it.
    """
    pairs: dict[str, str] = {}
    for group in groups:
        kept = max(group, key=_rank)
        pairs |= {each.name: kept.name for each in group if _rank(each) < _rank(kept)}
    if not pairs:
        return set(), []
    named = some((f"{name} = {kept}" for name, kept in pairs.items()), 10)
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
    left_out, notes = leaks(shared(groups, lambda sample: (sample.defective,)), "Copies of one image are")
    if disagreeing := contradictions(groups):
        notes.append(f"These look like one image under two labels; check them: {some(disagreeing, 10)}.")
    kept = (sample for sample in samples if sample.name not in left_out)
    return check_trainable(Splits.of(kept, (*splits.notes, *notes)))

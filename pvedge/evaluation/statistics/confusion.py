"""Results over several classes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pvedge.evaluation.statistics.counts import Counts


@dataclass(frozen=True)
class Confusion:
    """Rows are the actual classes, columns the predicted ones, both in the order of `labels`."""

    labels: tuple[str, ...]
    rows: tuple[tuple[int, ...], ...]
    unclassified: tuple[int, ...]  # For each actual class, the images that got no class.

    @classmethod
    def of(cls, labels: Sequence[str], actual: Iterable[str], predicted: Iterable[str | None]) -> "Confusion":
        """Count the pairs. A prediction of None is "not classified"."""
        pairs = Counter(zip(actual, predicted, strict=True))
        rows = tuple(tuple(pairs.pop((row, column), 0) for column in labels) for row in labels)
        unclassified = tuple(pairs.pop((row, None), 0) for row in labels)
        if pairs:
            raise ValueError(f"{next(iter(pairs))} holds a class that is not one of {labels}")
        return cls(tuple(labels), rows, unclassified)


def macro_f1(classes: Iterable[Counts]) -> float | None:
    """The mean F1 of the classes that occur or were predicted; None when there is no such class."""
    scores = [counts.f_score(1) for counts in classes if counts.positives or counts.fp]
    return sum(scores) / len(scores) if scores else None

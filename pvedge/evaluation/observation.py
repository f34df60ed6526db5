"""What one model made of one labelled photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pvedge.data import Sample
from pvedge.errors import Cause
from pvedge.results.decision import Verdict
from pvedge.results.result import Tablet


@dataclass(frozen=True)
class SeenMatch:
    """How a photo was already used to make the model. Counting it would be data leakage."""

    role: str
    copy: bool
    """Matched by perceptual hash: the file was resaved or resized."""
    same_tablet: bool = False
    """The photo is unseen, but the dataset says that a seen photo shows the same tablet."""

    def __str__(self) -> str:
        if self.same_tablet:
            return f"another photo of a tablet {self.role} on"
        return f"a copy of a photo {self.role} on" if self.copy else f"{self.role} on"


@dataclass(frozen=True, kw_only=True, eq=False)
class Observation:
    """A photo's label beside its verdict."""

    sample: Sample
    sha256: str
    fingerprint: bytes = field(repr=False)
    """Empty if the file is unreadable."""
    verdict: Verdict
    cause: Cause | None
    reason: str | None
    held: bool
    """Something other than its score keeps the photo from `normal`, so no threshold would pass it."""
    tablet: Tablet | None = None
    """The highest scoring tablet that needs no retake; failing that, any."""
    tablets: int = 0
    all_judged: bool = False
    """There is a tablet, and none needs a retake."""
    elapsed_ms: float = 0.0
    seen: SeenMatch | None = None
    thumbnail: bytes | None = field(default=None, repr=False)
    """Kept for a large photo, which a report would take long to decode again."""

    @property
    def escape(self) -> bool:
        return self.sample.defective and self.verdict == "normal"

    @property
    def false_alarm(self) -> bool:
        return not self.sample.defective and self.verdict != "normal"

    @property
    def pictured(self) -> Tablet | None:
        """The tablet to show. None for a retake, whose cause may lie anywhere in the photo."""
        return None if self.verdict == "retake" else self.tablet

    @property
    def readable(self) -> bool:
        return bool(self.fingerprint)

    @property
    def label(self) -> str:
        return joined(self.sample.labels)

    @property
    def score(self) -> float | None:
        """The worst tablet's. None when no score can be trusted."""
        return self.tablet.score if self.tablet and self.tablet.verdict != "retake" else None

    @property
    def rank(self) -> float:
        """The score as the paper's metrics count it: a retake is on the wrong side of every threshold."""
        if not (self.sample.defective or self.all_judged):
            return math.inf
        return -math.inf if self.score is None else self.score


def joined(labels: Sequence[str]) -> str:
    """One name for a photo's labels."""
    return " + ".join(labels)


def ranks_and_truth(observations: Sequence[Observation]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each photo's `rank`, and whether it is labelled defective."""
    ranks = np.array([each.rank for each in observations], dtype=float)
    return ranks, np.array([each.sample.defective for each in observations], dtype=bool)

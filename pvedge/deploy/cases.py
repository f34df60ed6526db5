"""The tablets that a variant is calibrated and judged on, each with what the validated model says of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pvedge.backends import Backend
from pvedge.imaging import Pixels
from pvedge.imaging.store import CropStore
from pvedge.locating.crops import Roi
from pvedge.model import Manifest, SeenImage
from pvedge.results.decision import Verdict, verdict_of

Scores = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Case:
    """One tablet. One of the model's stored crops has neither a photo nor a sighting."""

    name: str
    number: int
    """Of its crop in the store."""
    score: float
    """The validated model's."""
    photo: SeenImage | None = None
    roi: Roi | None = None
    defective: bool = False
    """By its label."""
    drawn: bool = False


@dataclass(frozen=True, eq=False)
class Cases:
    """Tablets of one model. A variant shares its locator and geometry, and so its crops."""

    manifest: Manifest
    store: CropStore
    items: tuple[Case, ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    def of(self, items: Iterable[Case]) -> "Cases":
        """Other tablets in the same store."""
        return replace(self, items=tuple(items))

    @property
    def scores(self) -> Scores:
        """The validated model's."""
        return np.array([case.score for case in self.items])

    def crops(self) -> Pixels:
        return np.stack([self.store[case.number] for case in self.items])

    def run(self, backend: Backend) -> Scores:
        """The scores that `backend` gives."""
        return np.array([score_crop(backend, self.store[case.number]) for case in self.items])

    def verdict(self, case: Case, score: float | None = None) -> Verdict:
        """The verdict at that score, by default the validated model's. No other check may hide a change."""
        score = case.score if score is None else score
        verdict = verdict_of(score, self.manifest.thresholds)
        broken = case.roi is not None and case.roi.is_fragment(self.manifest.limits)
        return "review" if broken and verdict == "normal" else verdict

    def count(self, verdict: Verdict) -> int:
        """How many get that verdict from the validated model."""
        return sum(self.verdict(case) == verdict for case in self.items)


def score_crop(backend: Backend, crop: Pixels) -> float:
    """Alone, as a photo of one tablet is run."""
    return float(backend.run(crop[None]).score[0])


def spread(items: Sequence[Case], most: int) -> list[Case]:
    """At most that many, evenly spaced."""
    return [
        items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    ]

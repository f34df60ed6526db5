"""The tablets that a variant is calibrated and checked on, each with the source model's score."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.spacing import evenly
from pvedge.backends import Backend
from pvedge.imaging import Pixels
from pvedge.imaging.store import CropStore
from pvedge.locating.crops import Roi, in_crop
from pvedge.model import Manifest, SeenImage
from pvedge.results.decision import Verdict, verdict_of
from pvedge.synthetic import DEFECTS, damage_in_picture

Scores = NDArray[np.float64]

_SEVERITIES = (1.0, 2.0, 3.0)
_MIN_DRAWN = len(DEFECTS)


@dataclass(frozen=True, eq=False)
class ScoredTablet:
    """One tablet's crop and score. `photo` and `roi` are None for a model's stored self-test crop."""

    name: str
    crop_index: int
    """Its index in the set's `store`."""
    score: float
    """From the source model."""
    photo: SeenImage | None = None
    roi: Roi | None = None
    defective: bool = False
    """According to its label."""
    drawn: bool = False
    """Whether its defect is synthetic."""


@dataclass(frozen=True, eq=False)
class TabletSet:
    """Tablets cropped for one model. Its variants share its locator and geometry, so they reuse the crops."""

    manifest: Manifest
    store: CropStore
    items: tuple[ScoredTablet, ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    def with_items(self, items: Iterable[ScoredTablet]) -> "TabletSet":
        """A set of other tablets from the same store."""
        return replace(self, items=tuple(items))

    @property
    def scores(self) -> Scores:
        """The source model's scores."""
        return np.array([tablet.score for tablet in self.items])

    def crops(self) -> Pixels:
        return np.stack([self.store[tablet.crop_index] for tablet in self.items])

    def score_on(self, backend: Backend) -> Scores:
        """Score each tablet on `backend`."""
        return np.array([score_crop(backend, self.store[tablet.crop_index]) for tablet in self.items])

    def verdict(self, tablet: ScoredTablet, score: float | None = None) -> Verdict:
        """The verdict at `score`, by default the source model's.

        Only the fragment rule is added to the thresholds: other checks could hide a change in the score.
        """
        score = tablet.score if score is None else score
        verdict = verdict_of(score, self.manifest.thresholds)
        broken = tablet.roi is not None and tablet.roi.is_fragment(self.manifest.limits)
        return "review" if broken and verdict == "normal" else verdict

    def count(self, verdict: Verdict) -> int:
        """How many tablets get `verdict` from the source model."""
        return sum(self.verdict(tablet) == verdict for tablet in self.items)


@dataclass(frozen=True, eq=False)
class CalibrationSplit:
    """The tablets that calibrate a variant, and those held out for the gate."""

    calibration: TabletSet
    gate: TabletSet


def score_crop(backend: Backend, crop: Pixels) -> float:
    """Score one crop at batch size 1, as inspection does for a photo of one tablet."""
    return float(backend.run(crop[None]).score[0])


def drawn_defects(tablets: TabletSet, reference: Backend, most: int) -> list[ScoredTablet]:
    """Draw a synthetic defect on up to `most` good tablets, to get scores above the threshold.

    The severity is raised until the source model, run by `reference`, catches at least one.
    """
    good = evenly(
        [tablet for tablet in tablets.items if not tablet.defective and tablets.verdict(tablet) == "normal"],
        most,
    )
    drawn: list[ScoredTablet] = []
    for severity in _SEVERITIES if good else ():
        for turn in range(max(len(good), _MIN_DRAWN)):
            tablet, kind = good[turn % len(good)], DEFECTS[turn % len(DEFECTS)]
            crop = _damaged(tablets, tablet, kind, severity, np.random.default_rng(len(drawn)))
            name, score = f"{tablet.name} with a drawn {kind}", score_crop(reference, crop)
            drawn.append(
                replace(
                    tablet,
                    name=name,
                    crop_index=tablets.store.add(crop),
                    score=score,
                    defective=True,
                    drawn=True,
                )
            )
        if tablets.with_items(drawn).count("defective"):
            break
    return drawn


def _damaged(
    tablets: TabletSet, tablet: ScoredTablet, kind: str, severity: float, rng: np.random.Generator
) -> Pixels:
    crop, geometry = tablets.store[tablet.crop_index], tablets.manifest.geometry
    assert tablet.roi and tablet.roi.detection
    window, size = tablet.roi.window(geometry), (geometry.width, geometry.height)
    return damage_in_picture(crop, in_crop(tablet.roi.detection.outline, window, size), kind, rng, severity)

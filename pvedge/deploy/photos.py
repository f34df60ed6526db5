"""Scoring the `--data` photos with the source model, and checking that they show its product."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.spacing import evenly
from pvedge.backends import Backend
from pvedge.data import Sample
from pvedge.data.loader import LoadedPhoto, names_by_reason
from pvedge.data.samples import first_few
from pvedge.deploy.tablets import ScoredTablet, TabletSet, score_crop
from pvedge.errors import GateError
from pvedge.imaging import Pixels
from pvedge.model import Model

MIN_TABLETS = 8

_ADVICE = "give photos of the model's own product, taken as it will be inspected"
_MAX_COLOUR_DISTANCE = 0.08  # In chromaticity. Warm against cool white light moves a tablet by about 0.06.
_MAX_COMPARED = 256


@dataclass(frozen=True, eq=False)
class ScoredPhoto:
    """A loaded photo and its scored tablets."""

    sample: Sample
    loaded: LoadedPhoto
    tablets: tuple[ScoredTablet, ...]

    @classmethod
    def of(cls, sample: Sample, loaded: LoadedPhoto, reference: Backend) -> "ScoredPhoto":
        """Score the tablets. Retakes are skipped: they would dilute the share of changed verdicts."""
        seen = loaded.seen_as("calibrated", sample.labels)
        tablets = (
            ScoredTablet(
                each.name, each.crop_index, score_crop(reference, each.crop), seen, each.roi, sample.defective
            )
            for each in loaded.tablets
            if not each.retake_reason
        )
        return cls(sample, loaded, tuple(tablets))


def describe_unusable(photos: Sequence[ScoredPhoto]) -> Iterator[str]:
    """Name the photos that gave no tablet, grouped by reason."""
    empty = (each.loaded for each in photos if not each.tablets)
    reasons = (
        (each.name, each.problem.reason if each.problem else str(each.tablets[0].retake_reason))
        for each in empty
    )
    for reason, names in names_by_reason(reasons).items():
        yield f"{first_few(names)} ({reason})"


def check_suitable(model: Model, photos: Sequence[ScoredPhoto], tablets: TabletSet) -> None:
    """Raise `GateError` unless these tablets can calibrate and check `model` at a reduced precision.

    Photos of another product would pass the gate, and leave a model that is calibrated for that product.
    """
    if 2 * sum(not photo.tablets for photo in photos) > len(photos):
        raise GateError(
            f"most photos show no usable tablet: {first_few(describe_unusable(photos), 3)}; {_ADVICE}"
        )
    if len(tablets) < MIN_TABLETS:
        raise GateError(
            f"reduced precision needs {MIN_TABLETS} different tablets or more, and the photos show "
            f"{len(tablets)}: add photos, 100 if you can"
        )
    known = {image.sha256 for image in model.manifest.seen if image.role != "calibrated"}
    new = [tablet for tablet in tablets.items if tablet.photo and tablet.photo.sha256 not in known]
    good = [tablet for tablet in tablets.items if not tablet.defective]
    rejected = [
        tablet.name for tablet in new if not tablet.defective and tablets.verdict(tablet) == "defective"
    ]
    if 2 * len(rejected) > len(good):
        raise GateError(
            f"the model calls {len(rejected)} of the {len(good)} good tablets defective "
            f"({first_few(rejected)}): {_ADVICE}, with any defective ones in a folder named defective"
        )
    # An imported model knows no photos, and its self-test crops are patterns with no colour to compare.
    if known and len(new) == len(tablets) and not _shares_a_colour(model, tablets):
        names = first_few(tablet.name for tablet in new)
        raise GateError(
            f"no tablet has the colour of those that the model was made from ({names}): {_ADVICE}"
        )


def _shares_a_colour(model: Model, tablets: TabletSet) -> bool:
    margin = model.manifest.geometry.margin
    stored, given = (
        np.array([_colour(crop, margin) for crop in crops])
        for crops in (model.self_test.crops, tablets.with_items(evenly(tablets.items, _MAX_COMPARED)).crops())
    )
    return bool(np.abs(stored[:, None] - given).max(axis=2).min() <= _MAX_COLOUR_DISTANCE)


def _colour(crop: Pixels, margin: float) -> NDArray[np.float64]:
    """Chromaticity quartiles at the tablet's centre. Two quartiles describe a two-tone capsule too."""
    height, width, _ = crop.shape
    rows, columns = (max(1, round(0.3 * side / (1 + 2 * margin))) for side in (height, width))
    middle = crop[height // 2 - rows : height // 2 + rows, width // 2 - columns : width // 2 + columns]
    light = middle.reshape(-1, 3) + 16.0  # The hue of black is noise.
    return np.quantile(light / light.sum(axis=1, keepdims=True), (0.25, 0.75), axis=0).ravel()

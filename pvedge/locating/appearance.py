"""Brightness, sharpness and size of a tablet: the statistics from which drift is detected."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pvedge.imaging import Pixels
from pvedge.locating.crops import Roi
from pvedge.model import Limits
from pvedge.model.baseline import Baseline, Spread


class Appearance(NamedTuple):
    """One tablet's statistics. Each is finite and above 0."""

    brightness: float
    """The mean level of the crop's middle, up to 1. The brightest level would stick at 1 on any glint."""
    sharpness: float
    length_px: float


def appearance(roi: Roi, crop: Pixels, limits: Limits) -> Appearance | None:
    """None unless the tablet is confidently detected and wholly in view."""
    detection = roi.detection
    if detection is None or detection.cut or detection.confidence < limits.min_confidence:
        return None
    height, width, _ = crop.shape
    level = float(crop[height // 4 : -height // 4 : 3, width // 4 : -width // 4 : 3].mean())
    return Appearance(max(level, 1) / 255, max(detection.sharpness, 1), detection.length_px)


def baseline_of(appearances: Iterable[Appearance | None], scores: Sequence[float]) -> Baseline | None:
    """The baseline of good tablets. The `scores` must be of held-out ones."""
    logs = np.log([each for each in appearances if each])
    if not (len(logs) and len(scores)):
        return None
    brightness, sharpness, length_px, score = (
        Spread(mean=round(float(each.mean()), 4), deviation=round(float(each.std()), 4), count=len(each))
        for each in (*logs.T, np.array(scores, float))
    )
    return Baseline(brightness=brightness, sharpness=sharpness, length_px=length_px, score=score)

"""Refusing photos that do not show the model's product. They would calibrate, and pass, for another one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pvedge.data.samples import some
from pvedge.deploy.cases import Cases, spread
from pvedge.deploy.photos import ScoredPhoto, unusable
from pvedge.errors import GateError
from pvedge.imaging import Pixels
from pvedge.model import Model

FEWEST_TABLETS = 8

_CURE = "give photos of the model's own product, taken as it will be inspected"
_MOST_COLOUR_DISTANCE = 0.08  # In chromaticity. Warm against cool white light moves a tablet by about 0.06.
_COMPARED_AT_MOST = 256


def check_suitable(model: Model, photos: Sequence[ScoredPhoto], cases: Cases) -> None:
    """Raise unless these tablets can calibrate and judge a reduced precision of `model`."""
    if 2 * sum(not photo.cases for photo in photos) > len(photos):
        raise GateError(f"most photos show no usable tablet: {some(unusable(photos), 3)}; {_CURE}")
    if len(cases) < FEWEST_TABLETS:
        raise GateError(
            f"reduced precision needs {FEWEST_TABLETS} different tablets or more, and the photos show "
            f"{len(cases)}: add photos, 100 if you can"
        )
    known = {image.sha256 for image in model.manifest.seen if image.role != "calibrated"}
    new = [case for case in cases.items if case.photo and case.photo.sha256 not in known]
    good = [case for case in cases.items if not case.defective]
    rejected = [case.name for case in new if not case.defective and cases.verdict(case) == "defective"]
    if 2 * len(rejected) > len(good):
        raise GateError(
            f"the model calls {len(rejected)} of the {len(good)} good tablets defective ({some(rejected)}): "
            f"{_CURE}, with any defective ones in a folder named defective"
        )
    # An imported model stores patterns, not tablets.
    if known and len(new) == len(cases) and not _shares_a_colour(model, cases):
        names = some(case.name for case in new)
        raise GateError(f"no tablet has the colour of those that the model was made from ({names}): {_CURE}")


def _shares_a_colour(model: Model, cases: Cases) -> bool:
    margin = model.manifest.geometry.margin
    stored, given = (
        np.array([_colour(crop, margin) for crop in crops])
        for crops in (model.self_test.crops, cases.of(spread(cases.items, _COMPARED_AT_MOST)).crops())
    )
    return bool(np.abs(stored[:, None] - given).max(axis=2).min() <= _MOST_COLOUR_DISTANCE)


def _colour(crop: Pixels, margin: float) -> NDArray[np.float64]:
    """The quartiles of each channel's share of the light, in the middle of the tablet. Two for two tones."""
    height, width, _ = crop.shape
    rows, columns = (max(1, round(0.3 * side / (1 + 2 * margin))) for side in (height, width))
    middle = crop[height // 2 - rows : height // 2 + rows, width // 2 - columns : width // 2 + columns]
    light = middle.reshape(-1, 3) + 16.0  # The hue of black is noise.
    return np.quantile(light / light.sum(axis=1, keepdims=True), (0.25, 0.75), axis=0).ravel()

"""An operating range for a model of format 1, which stores none."""

import math

from pvedge.locating.measures import Meter, is_mono
from pvedge.locating.neighbours import LEAST_SIZE_TOLERANCE
from pvedge.model import Model
from pvedge.model.baseline import Spread
from pvedge.model.operating_range import Bounds, OperatingRange

# In natural logarithms. Nothing is known of what such a model withstands, so the ranges are tight.
_DEVIATIONS = 3.5
_LEAST_HALF_WIDTH = {"length_px": 0.3, "brightness": 0.12, "sharpness": 0.7}
_CROP_HALF_WIDTH = {"red": 0.01, "blue": 0.01, "focus_x": 0.1, "focus_y": 0.1, "grain": 0.2}
_MOST_VARIETY = 0.12


def operating_range_of(model: Model) -> OperatingRange | None:
    """The stored range; else one from the baseline. None for the paper's protocol and imported models."""
    manifest, baseline = model.manifest, model.manifest.baseline
    if (
        manifest.operating_range
        or baseline is None
        or (manifest.training and manifest.training.settings.paper)
    ):
        return manifest.operating_range
    bounds = {name: _around(getattr(baseline, name), least) for name, least in _LEAST_HALF_WIDTH.items()}
    meter = Meter()
    crops = [meter.measure_pixels(crop) for crop in model.self_test.crops]
    # The baseline has no colour, and its sharpness misses a slight blur. The few stored crops have both, and
    # stand for the rest only if the photos were of one product in one set-up.
    variety = max(baseline.brightness.deviation, baseline.length_px.deviation)
    # A taught model's crops are all of one face, and are blacked out along an edge that no blur softens.
    for name in _CROP_HALF_WIDTH if manifest.kind == "trained" and variety <= _MOST_VARIETY else ():
        values, factor = [each[name] for each in crops], math.exp(_CROP_HALF_WIDTH[name] + variety)
        bounds[name] = Bounds(min(values) / factor, max(values) * factor)
    for name in {"length_px", "sharpness", "focus_x", "focus_y"} & bounds.keys():
        bounds[name] = Bounds(bounds[name].low)
    return OperatingRange(
        bounds=bounds,
        usual={},
        colour=not any(map(is_mono, crops)),
        size_tolerance=LEAST_SIZE_TOLERANCE,
        origin="estimated from the stored baseline: make the model again to measure it",
    )


def _around(spread: Spread, least: float) -> Bounds:
    half_width = max(least, _DEVIATIONS * spread.deviation * (1 + 4 / spread.count))
    return Bounds(math.exp(spread.mean - half_width), math.exp(spread.mean + half_width))

"""Measuring an operating range: the spread of the good pictures, widened by what the model withstands."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from pvedge._internal.spacing import evenly
from pvedge.data.loader import LoadedTablet, Loader
from pvedge.locating.measures import Measures, embedded_measures_graph, is_mono
from pvedge.locating.neighbours import size_tolerance
from pvedge.model import Geometry, Model
from pvedge.model.operating_range import Bounds, OperatingRange
from pvedge.model.rig import Rig
from pvedge.teaching.batch import by_photo, detections
from pvedge.teaching.probes import cut_probes
from pvedge.teaching.robustness import GOOD_PROBES, REAL_DEFECTS, Robustness, measure_robustness

# The least half-width of each range about the median, in natural logarithms: the tablets of one photo agree
# more than those of the next will.
_BOUNDED = {
    "length_px": 0.15,
    "brightness": 0.06,
    "red": 0.03,
    "blue": 0.03,
    "focus_x": 0.1,
    "focus_y": 0.1,
    "grain": 0.2,
    "blockiness": 0.1,
}
_USUAL = {
    "elongation": 0.08,
    "brightness": 0.18,
    "shade": 0.18,
    "red": 0.08,
    "blue": 0.08,
    "table_brightness": 0.1,
    "table_red": 0.04,
    "table_blue": 0.04,
}
_ON_A_RIG = {"length_px": 0.05, "rig_brightness": 0.15}
# Over sqrt(n), this many deviations widen each bound so that about 1 new picture in 500 falls outside.
_SPARE_DEVIATIONS = 9
_POOR_SIDES = {"length_px": (-1,), "focus_x": (-1,), "focus_y": (-1,), "grain": (-1, 1), "blockiness": (1,)}
_POOR_DEVIATIONS = 4
_POOR_HALF_WIDTHS = 3  # Times the measure's least half-width.
_POOR_SHARE = 0.15
_STRAY_SHARE = 0.005
# On a rig, more far tablets than both of these are another face or product, which the limits must hold.
_FEW_FAR, _FAR_SHARE = 2, 0.05
_DARKER = 0.75  # A tablet of this share of the usual brightness must never pass.
_MOST_ENLARGED = 2
_LEAST_SIDE_PX = 36  # The root of length times width. Under it, a speck is less than a pixel.


def with_operating_range(
    model: Model,
    good: Sequence[LoadedTablet],
    loader: Loader,
    *,
    held_out: Sequence[LoadedTablet],
    defective: Sequence[LoadedTablet],
    stand_in: Model | None = None,
) -> Model:
    """`good` are all good tablets, of which `held_out` were not learnt.

    If `model` did learn them, `stand_in` is the same model made without them.
    """
    manifest = model.manifest
    geometries = [manifest.geometry, *([manifest.detector.geometry] if manifest.detector else [])]

    robustness = measure_robustness(
        stand_in or model,
        cut_probes(evenly(held_out, GOOD_PROBES), geometries, loader),
        cut_probes(evenly(defective, REAL_DEFECTS), geometries, loader),
        loader.threads,
        loader.progress,
    )
    tolerance = size_tolerance(list(map(detections, by_photo(good))))
    limits = fit_range([each.measures for each in good], robustness, geometries[-1], tolerance)
    if manifest.rig:
        limits = _held_to_the_rig(limits, [each.measures for each in good], manifest.rig)
    manifest = msgspec.structs.replace(manifest, operating_range=limits)
    return replace(model, manifest=manifest, measures=embedded_measures_graph())


def fit_range(
    good: Sequence[Measures], robustness: Robustness, geometry: Geometry, size_tolerance: float
) -> OperatingRange:
    """`good` are the measures of good tablets, on crops of that `geometry`."""
    good, photographed = _without_poor_pictures(good), len(good)
    usual = {name: _spread(good, name, least) for name, least in _USUAL.items()}
    ends = {name: _spread(good, name, least) for name, least in _BOUNDED.items()}
    floor_px = min(ends["length_px"][0], shortest_useful_px(good))
    for step in robustness.withstood:
        ends = {name: _widened(ends[name], step.measures[name]) for name in ends}
    (least, most), (darkest, palest) = ends["brightness"], usual.pop("brightness")
    if _DARKER * np.quantile([each["shade"] for each in good], 0.95) >= usual["shade"][0]:
        # The table is too dark or too varied to tell a dim lamp from a dark tablet, so neither may pass.
        ends["brightness"] = (max(least, darkest), min(most, palest))

    bounds = {name: _rounded(*each) for name, each in ends.items()}
    bounds |= {name: Bounds(bounds[name].low) for name in ("focus_x", "focus_y")}
    bounds["blockiness"] = Bounds(high=bounds["blockiness"].high)
    # Once tablets fill the crop's pixels, larger ones show the model nothing new.
    shortest, longest = ends["length_px"]
    largest = float(math.ceil(_MOST_ENLARGED * longest)) if longest < geometry.width else None
    bounds["length_px"] = Bounds(float(math.floor(max(shortest, floor_px))), largest)
    return OperatingRange(
        bounds=bounds,
        usual={name: _rounded(*each) for name, each in usual.items()},
        colour=not any(map(is_mono, good)),
        size_tolerance=size_tolerance,
        origin=_origin(robustness)
        + (
            f"; {poor} poorly photographed tablets lie outside it"
            if (poor := photographed - len(good))
            else ""
        ),
        proven=tuple(step.words for step in robustness.withstood),
    )


def _held_to_the_rig(limits: OperatingRange, good: Sequence[Measures], rig: Rig) -> OperatingRange:
    """With the good tablets' size; and with their shade, if the background tells it from the lamp's."""
    held = {name: _rounded(*_robust_spread(good, name)) for name in _ON_A_RIG}
    bounds = dict(limits.bounds)
    if not rig.shows_light:
        shade, lit = held.pop("rig_brightness"), bounds["brightness"]
        bounds["brightness"] = Bounds(
            max(lit.low, shade.low), min(lit.high or math.inf, shade.high or math.inf)
        )
    return msgspec.structs.replace(limits, bounds=bounds, usual=limits.usual | held)


def far_on_a_rig(values: Sequence[float], name: str) -> NDArray[np.bool_]:
    """Which values of a measure that a rig holds are far from their median."""
    # The median is one of the values, as the mean of two could lie between two sizes.
    offsets = np.abs(np.log(values) - np.quantile(np.log(values), 0.5, method="lower"))
    deviation = 1.4826 * np.quantile(offsets, 0.5, method="lower")
    return np.asarray(offsets > max(_POOR_DEVIATIONS * deviation, _ON_A_RIG[name]))


def _robust_spread(good: Sequence[Measures], name: str) -> tuple[float, float]:
    """As `_spread`, but a few far tablets do not widen it."""
    values = [each[name] for each in good]
    far, logs = far_on_a_rig(values, name), np.log(values)
    if far.sum() <= max(_FEW_FAR, _FAR_SHARE * len(far)):
        logs = logs[~far]
    deviation = min(logs.std(), 1.4826 * np.median(np.abs(logs - np.median(logs))))
    return _ends(logs, deviation, _ON_A_RIG[name])


def shortest_useful_px(good: Sequence[Measures]) -> int:
    """The length under which a tablet of this shape shows no fine damage."""
    return math.ceil(_LEAST_SIDE_PX * math.sqrt(np.median([each["elongation"] for each in good])))


def _without_poor_pictures(good: Sequence[Measures]) -> Sequence[Measures]:
    """A few far smaller, softer, noisier or mono pictures would open the range to where nothing was proven.

    Light and colour are not judged so, as they also differ between faces and between products.
    """
    poor = np.array([is_mono(each) for each in good])
    poor &= poor.mean() <= _POOR_SHARE
    for name, signs in _POOR_SIDES.items():
        logs = np.log([each[name] for each in good])
        offsets = logs - np.median(logs)
        limit = max(
            _POOR_DEVIATIONS * 1.4826 * np.median(np.abs(offsets)), _POOR_HALF_WIDTHS * _BOUNDED[name]
        )
        far = np.any([sign * offsets > limit for sign in signs], axis=0)
        poor |= far & (far.mean() <= _POOR_SHARE)
    return list(compress(good, ~poor)) if poor.mean() < 0.5 else good


def _spread(good: Sequence[Measures], name: str, least: float) -> tuple[float, float]:
    logs = np.log([each[name] for each in good])
    return _ends(logs, logs.std(), least)


def _ends(logs: NDArray[np.float64], deviation: float, least: float) -> tuple[float, float]:
    low, middle, high = np.quantile(logs, (_STRAY_SHARE, 0.5, 1 - _STRAY_SHARE))
    spare = _SPARE_DEVIATIONS * deviation / math.sqrt(len(logs))
    return math.exp(min(low - spare, middle - least)), math.exp(max(high + spare, middle + least))


def _widened(ends: tuple[float, float], value: float) -> tuple[float, float]:
    return min(ends[0], value), max(ends[1], value)


def _rounded(low: float, high: float) -> Bounds:
    return Bounds(float(f"{low:.4g}"), float(f"{high:.4g}"))


def _origin(robustness: Robustness) -> str:
    counts = {"real": robustness.real_defects, "drawn": robustness.drawn_defects}
    defects = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    if not (defects and robustness.good):
        return "that of the good photos alone: no good tablet passed, or no defect was caught, to widen it on"
    return f"measured on {defects} defects, and on good tablets, that the model had not learnt"

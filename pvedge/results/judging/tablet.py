"""What is wrong with a tablet itself, in a technician's words."""

import math

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import Problem
from pvedge.locating.measures import Measures
from pvedge.model.operating_range import Bounds, OperatingRange

FRAGMENT = Problem("fragment", "its outline is that of a broken piece")

_OTHER_SHAPE = 1.2  # Times the bounds of the good tablets' length over width.
_WHOLE_LEAD = 0.08  # A crack changes the whole face too, and may score a little above its hottest cell.
_LOCAL_SHARE = 0.45  # Of a heat map's cells. If more are hot, no one place is to blame.
_EDGE_FROM = 0.7  # Of the way from the tablet's middle to its outline.


def shape_problem(measures: Measures, limits: OperatingRange) -> Problem | None:
    """Proportions so far off that no light, focus or tilt explains them."""
    usual, elongation = limits.usual.get("elongation", Bounds()), measures["elongation"]
    if elongation in Bounds(usual.low / _OTHER_SHAPE, usual.high and usual.high * _OTHER_SHAPE):
        return None
    return Problem("other_product", f"another product: it is {_proportions(elongation, usual)}")


def same_table(measures: Measures, limits: OperatingRange) -> bool:
    """Whether the table is known, and looks as it did beside the good tablets."""
    names = ("table_brightness", "table_red", "table_blue")
    return "table_brightness" in limits.usual and not _unusual(measures, limits, *names)


def colour_problem(measures: Measures, limits: OperatingRange) -> Problem | None:
    """Another shade or tint on an unchanged table. A change of light would have changed the table too."""
    if not same_table(measures, limits):
        return None
    if _unusual(measures, limits, "red", "blue"):
        return Problem("colour", "another colour than the good tablets, on an unchanged table")
    if _unusual(measures, limits, "shade"):
        shade = "darker" if measures["shade"] < limits.usual["shade"].low else "paler"
        return Problem("colour", f"{shade} than the good tablets, on an unchanged table")
    return None


def rig_problem(measures: Measures, limits: OperatingRange) -> Problem | None:
    """Another size or shade than was taught, on a rig, where the distance and the light are known."""
    if _unusual(measures, limits, "length_px"):
        word = "shorter" if measures["length_px"] < limits.usual["length_px"].low else "longer"
        return Problem("size", f"{word} than the good tablets, or the camera's distance has changed")
    if _unusual(measures, limits, "rig_brightness"):
        word = "darker" if measures["rig_brightness"] < limits.usual["rig_brightness"].low else "paler"
        return Problem("colour", f"{word} than the good tablets, on an unchanged table")
    return None


def anomaly_problem(
    score: float, heat: NDArray[np.float32], limit: float, measures: Measures, limits: OperatingRange | None
) -> Problem | None:
    """Why a good-only score reached `limit`; None if one place is to blame, which is damage."""
    if limits and _unusual(measures, limits, "elongation"):
        return Problem(
            "shape", f"misshapen: {_proportions(measures['elongation'], limits.usual['elongation'])}"
        )
    if heat.max() >= max(score - _WHOLE_LEAD, limit) and (heat >= limit).mean() <= _LOCAL_SHARE:
        return None
    if limits and _unusual(measures, limits, "red", "blue"):
        return Problem("colour", "another colour than the good tablets")
    return Problem("other_product", "unlike the good tablets in its imprint, outline or texture")


def place_of(point: tuple[float, float], outline: NDArray[np.float32]) -> str:
    """Where on the tablet a point of the photo lies."""
    middle = outline.mean(axis=0, dtype=float)
    offsets, (x, y) = outline - middle, np.subtract(point, middle)
    radii = np.hypot(*offsets.T).clip(1e-6)
    radius = radii[(offsets @ (x, y) / radii).argmax()]
    return "near the edge" if math.hypot(x, y) >= _EDGE_FROM * radius else "on the face"


def _unusual(measures: Measures, limits: OperatingRange, *names: str) -> bool:
    return any(name in limits.usual and measures[name] not in limits.usual[name] for name in names)


def _proportions(elongation: float, usual: Bounds) -> str:
    return f"{'rounder' if elongation < usual.low else 'more slender'} than the good tablets"

"""One detection, and the limits of picture quality that it must meet under any model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import PictureCause, Problem
from pvedge.imaging import Box, Window
from pvedge.model import Limits


@dataclass(frozen=True, eq=False)
class Detection:
    """An object on the surface: a tablet, a fragment or anything else. Lengths are pixels of the photo.

    Attributes:
        box: The bounding box, as x0, y0, x1, y1.
        outline: N x 2 points, clockwise. It passes outside a chip, where the edge would have been.
        window: The oriented bounding box: `cx`, `cy`, `width` along the long axis, `height` and
            `angle_deg`, which is 0 for a round tablet.
        confidence: The probability that this is an object, and not a mark or a shadow.
        fragment: The probability that it is a broken piece.
        cut: Whether it runs past the edge of the photo, or of the area searched.
        sharpness: Its length divided by the sigma of the blur.
        brightness: The brightest level on or beside it, from 0 to 1.
        blown_out: The share of it that is pure white.
        overlap: The probability that it lies on or under another object.

    Example:
        >>> tablet = pvedge.locate("tray.jpg").tablets[0]
        >>> print(tablet.box, tablet.window.angle_deg, tablet.confidence)
    """

    box: Box
    outline: NDArray[np.float32]
    window: Window
    confidence: float
    fragment: float
    cut: bool
    sharpness: float
    brightness: float
    blown_out: float
    overlap: float = 0.0

    @property
    def length_px(self) -> float:
        """The longer side of `window`."""
        return max(self.window.width, self.window.height)


def picture_problem(detection: Detection, limits: Limits) -> Problem | None:
    """The first limit that `detection` misses, with its cure. A measure that is NaN misses its limit."""
    length_px = detection.length_px
    # A small tablet always has a low sharpness, so blur counts only when it is wider than `max_blur_px`.
    sharp = (
        detection.sharpness >= limits.min_sharpness or length_px <= limits.max_blur_px * detection.sharpness
    )
    checks: tuple[tuple[bool, PictureCause, str], ...] = (
        (detection.brightness >= limits.min_brightness, "light", "too dark: add light"),
        (
            detection.blown_out <= limits.max_blown_out,
            "light",
            "blown out: use less light or a shorter exposure",
        ),
        (sharp, "focus", "too blurred: hold the camera still and focus on the tablet"),
        (
            detection.confidence >= limits.min_confidence,
            "unexplained_object",
            "something unclear lies here: if it is not a tablet, take it out of view",
        ),
        (not detection.cut, "cut", "cut by the photo's edge: bring the whole tablet into view"),
        (detection.overlap <= limits.max_overlap, "overlap", "it overlaps another: spread the tablets out"),
        (
            length_px >= limits.min_length_px,
            "scale",
            f"too small ({length_px:.0f} px, under {limits.min_length_px:.0f}): move the camera closer",
        ),
    )
    return next((Problem(cause, reason) for met, cause, reason in checks if not met), None)


def retake_reason(detection: Detection, limits: Limits) -> str | None:
    """The reason of `picture_problem`, or None."""
    problem = picture_problem(detection, limits)
    return problem.reason if problem else None

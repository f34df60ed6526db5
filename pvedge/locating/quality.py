"""Why a picture of a tablet cannot be trusted by any model."""

from pvedge.errors import PictureCause, Problem
from pvedge.locating.detection import Detection
from pvedge.model import Limits


def picture_problem(detection: Detection, limits: Limits) -> Problem | None:
    """The first limit that `detection` misses, with its cure. A measure that is NaN misses its limit."""
    length_px = detection.length_px
    # A small tablet is always soft for its size; only blur wider than the pixels is the lens's doing.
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
            "this may be a tablet: if it is not, take it out of view",
        ),
        (not detection.cut, "cut", "cut by the photo's edge: bring the whole tablet into view"),
        (
            length_px >= limits.min_length_px,
            "scale",
            f"too small ({length_px:.0f} px, under {limits.min_length_px:.0f}): move the camera closer",
        ),
    )
    return next((Problem(cause, reason) for met, cause, reason in checks if not met), None)


def retake_reason(detection: Detection, limits: Limits) -> str | None:
    """The words of `picture_problem`."""
    problem = picture_problem(detection, limits)
    return problem.reason if problem else None

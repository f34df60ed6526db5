"""Why a picture of a tablet cannot be trusted by any model."""

from pvedge.causes import PictureCause, Problem
from pvedge.locating.located import Located
from pvedge.modelfile import Limits


def picture_problem(located: Located, limits: Limits) -> Problem | None:
    """The first limit that `located` misses, with its cure. A measure that is NaN misses its limit."""
    length_px = located.length_px
    # A small tablet is always soft for its size; only blur wider than the pixels is the lens's doing.
    sharp = located.sharpness >= limits.min_sharpness or length_px <= limits.max_blur_px * located.sharpness
    checks: tuple[tuple[bool, PictureCause, str], ...] = (
        (located.brightness >= limits.min_brightness, "light", "too dark: add light"),
        (
            located.blown_out <= limits.max_blown_out,
            "light",
            "blown out: use less light or a shorter exposure",
        ),
        (sharp, "focus", "too blurred: hold the camera still and focus on the tablet"),
        (
            located.confidence >= limits.min_confidence,
            "unexplained_object",
            "this may be a tablet: if it is not, take it out of view",
        ),
        (not located.cut, "cut", "cut by the photo's edge: bring the whole tablet into view"),
        (
            length_px >= limits.min_length_px,
            "scale",
            f"too small ({length_px:.0f} px, under {limits.min_length_px:.0f}): move the camera closer",
        ),
    )
    return next((Problem(cause, reason) for met, cause, reason in checks if not met), None)


def retake_reason(located: Located, limits: Limits) -> str | None:
    """The words of `picture_problem`."""
    problem = picture_problem(located, limits)
    return problem.reason if problem else None

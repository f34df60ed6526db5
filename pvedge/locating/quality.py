"""Why a picture of a tablet cannot be trusted."""

from pvedge.locating.located import Located
from pvedge.modelfile import Limits


def retake_reason(located: Located, limits: Limits) -> str | None:
    """The first limit that `located` misses, with its cure. A measure that is NaN misses its limit."""
    length_px = max(located.window.width, located.window.height)
    # A small tablet is always soft for its size; only blur wider than the pixels is the lens's doing.
    sharp = located.sharpness >= limits.min_sharpness or length_px <= limits.max_blur_px * located.sharpness
    checks = (
        (located.brightness >= limits.min_brightness, "too dark: add light"),
        (located.blown_out <= limits.max_blown_out, "blown out: use less light or a shorter exposure"),
        (sharp, "too blurred: hold the camera still and focus on the tablet"),
        (
            located.confidence >= limits.min_confidence,
            "this may be a tablet: if it is not, take it out of view",
        ),
        (not located.cut, "cut by the photo's edge: bring the whole tablet into view"),
        (
            length_px >= limits.min_length_px,
            f"too small ({length_px:.0f} px, under {limits.min_length_px:.0f}): move the camera closer",
        ),
    )
    return next((reason for met, reason in checks if not met), None)

"""Holding the picture of a tablet against a model's operating range."""

import math

from pvedge.errors import PictureCause, Problem
from pvedge.locating.measures import Measures, is_mono
from pvedge.model.operating_range import Bounds, OperatingRange

_TINT = "the colours are off for this model: check the product, lamp and white balance"
_BLUR = "too blurred for this model: hold the camera still and focus on the tablet"

# In the order of checking, as small, dark and compressed pictures also lose detail.
# The words are those for a measure that is too low, and too high.
_CURES: dict[str, tuple[PictureCause, str, str]] = {
    "length_px": (
        "scale",
        "the tablet is {pixels} px long and this model needs {low:.0f}: move closer",
        "the tablet is {pixels} px long and this model takes at most {high:.0f}: move back",
    ),
    "brightness": (
        "light",
        "too dark for this model (brightness {value:.2f}, and it needs {low:.2f}): add light",
        "too bright for this model (brightness {value:.2f}, and it takes {high:.2f}): use less light",
    ),
    "red": ("light", _TINT, _TINT),
    "blue": ("light", _TINT, _TINT),
    "blockiness": ("focus", "", "too strongly compressed for this model: save at a higher quality"),
    "sharpness": ("focus", _BLUR, ""),
    "focus_x": ("focus", _BLUR, ""),
    "focus_y": ("focus", _BLUR, ""),
    "grain": (
        "focus",
        "fine detail is lost: check the focus, and turn down compression, denoising and digital zoom",
        "too noisy for this model: add light, and turn down the camera's gain and sharpening",
    ),
}


def format_problem(measures: Measures, limits: OperatingRange) -> Problem | None:
    """A mono frame for a colour model, or one whose channels are in the wrong order."""
    if limits.colour and is_mono(measures):
        return Problem("light", "a mono or raw Bayer picture, and this model needs colour: give it in RGB")
    red, blue = (limits.bounds.get(name, Bounds()) for name in ("red", "blue"))
    straight = measures["red"] in red or measures["blue"] in blue
    if not straight and measures["blue"] in red and measures["red"] in blue:
        return Problem(
            "light", 'red and blue look swapped: check the product, and declare BGR frames with order="bgr"'
        )
    return None


def shows_format(measures: Measures, limits: OperatingRange) -> bool:
    """Whether a tablet has the product's colour, which it could not have in a frame of a wrong format."""
    return not format_problem(measures, limits) and all(
        measures[name] in limits.bounds.get(name, Bounds()) for name in ("red", "blue")
    )


def range_problem(measures: Measures, limits: OperatingRange, *, light: bool = True) -> Problem | None:
    """The first bound that the picture misses, with its cure. `light=False` skips brightness and tint."""
    for name, (cause, too_low, too_high) in _CURES.items():
        value, bounds = measures[name], limits.bounds.get(name, Bounds())
        if value not in bounds and (light or name not in ("brightness", "red", "blue")):
            words = too_low if value < bounds.low else too_high
            return Problem(
                cause, words.format(value=value, pixels=math.floor(value), low=bounds.low, high=bounds.high)
            )
    return None

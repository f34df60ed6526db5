"""Why a tablet or a photo is not `normal`, for programs to act on."""

from typing import Literal, NamedTuple

TabletCause = Literal["damage", "shape", "size", "colour", "other_product", "fragment"]
"""Something is wrong with the tablet: the verdict is `defective` or `review`."""

PictureCause = Literal[
    "unreadable",
    "no_tablet",
    "unexplained_object",
    "cut",
    "overlap",
    "light",
    "focus",
    "scale",
    "count",
    "repeated_frame",
    "deadline",
    "fault",
]
"""The tablet could not be judged: the verdict is `retake`."""

Cause = TabletCause | PictureCause


class Problem(NamedTuple):
    """A cause, and the same in a technician's words."""

    cause: Cause
    reason: str

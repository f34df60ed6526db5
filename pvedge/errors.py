"""What can go wrong: the causes of a verdict other than `normal`, and the errors that pvedge raises.

Each message is one line that names the cause and the cure.
"""

from importlib.util import find_spec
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


class PvedgeError(Exception):
    """The call or the set-up is wrong."""


class PhotoError(PvedgeError):
    """One photo cannot be used. Inspection turns this into a `retake` with this `cause`, and goes on."""

    def __init__(self, message: str, cause: PictureCause = "unreadable") -> None:
        super().__init__(message)
        self.cause = cause


class ModelError(PvedgeError):
    """A model file is missing, damaged, edited or too new."""


class DatasetError(PvedgeError):
    """A dataset cannot be understood or cannot do the job."""


class BackendError(PvedgeError):
    """A backend is absent, failed, or disagrees with the model's self-test."""


class GateError(PvedgeError):
    """An export does not decide as the validated model does, or the photos cannot show that it does."""


class LogError(PvedgeError):
    """A station's log cannot be opened or written, or is some other file."""


def require_extra(extra: str, job: str, *modules: str) -> None:
    """Raise, with the install command, unless every one of `modules` is installed."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise PvedgeError(
            f"{job} needs {', '.join(missing)}: run `pip install '.[{extra}]'` in pvedge's source folder"
        )


def first_line(error: BaseException) -> str:
    """Another library's error, cut to fit inside a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)

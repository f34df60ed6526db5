"""Finding the tablets in a photo, with no model."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pvedge.imaging import Photo, Pixels, Source, open_photo
from pvedge.imaging.reading import source_name
from pvedge.locating.crops import NO_TABLET, Roi
from pvedge.locating.detection import Detection, retake_reason
from pvedge.locating.locator import Locator
from pvedge.model import Geometry, Limits

_LIMITS = Limits()
_CROP_FRAMING = Geometry(width=16, height=16, framing="stretched", margin=0.1)


@dataclass(frozen=True)
class Locations:
    """What `locate` detected in one photo.

    Attributes:
        source: The photo's path, or a name for a photo in memory.
        tablets: The tablets and fragments, in reading order.
        uncertain: The detections with a confidence under 0.5, which may not be tablets.
        reason: Why `tablets` is empty; otherwise None.

    Example:
        >>> found = pvedge.locate("tray.jpg")
        >>> print(found.reason or f"{len(found.tablets)} tablets")
    """

    source: str
    tablets: tuple[Detection, ...] = ()
    uncertain: tuple[Detection, ...] = ()
    reason: str | None = None

    def to_json(self) -> dict[str, Any]:
        """Convert to the object that `pvedge locate --json` prints.

        Returns:
            `source`, `reason`, `tablets` and `uncertain`. Each detection has `box`, `angle_deg`,
            `confidence`, `fragment` (true or false), `reason` (for a retake) and `outline`.

        Example:
            >>> print(json.dumps(pvedge.locate("tray.jpg").to_json()))
        """
        found = {
            "tablets": list(map(_to_json, self.tablets)),
            "uncertain": list(map(_to_json, self.uncertain)),
        }
        return vars(self) | found


@cache
def embedded_locator() -> Locator:
    """The package's own locator, loaded once."""
    return Locator()


def locate(source: Source, *, bit_depth: int | None = None) -> Locations:
    """Detect every tablet and fragment in a photo. This needs no model.

    Args:
        source: A path, a file's bytes, a PIL image, an RGB array or a `Frame`.
        bit_depth: How many bits of a 16-bit pixel the camera fills, such as 12.

    Returns:
        The `Locations`: each tablet's box, outline, angle and confidence, in reading order.

    Raises:
        PvedgeError: The photo cannot be read, or more than 2,000 things in it look like tablets.

    Example:
        >>> for tablet in pvedge.locate("tray.jpg").tablets:
        ...     print(tablet.box, tablet.confidence)
    """
    found = embedded_locator().detect(open_photo(source, bit_depth=bit_depth))
    tablets = tuple(each for each in found if each.confidence >= _LIMITS.min_confidence)
    uncertain = tuple(each for each in found if not each.confidence >= _LIMITS.min_confidence)
    return Locations(source_name(source), tablets, uncertain, None if tablets else NO_TABLET)


def cut_out(photo: Photo, tablet: Detection) -> Pixels:
    """The tablet at the photo's own resolution, laid level, with a margin."""
    window = Roi(tablet.box, tablet, declared=False).window(_CROP_FRAMING)
    return photo.sample(window, (max(round(window.width), 1), max(round(window.height), 1)))


def remark(tablet: Detection) -> str | None:
    """What would keep this tablet from being `normal`, whatever its score."""
    return retake_reason(tablet, _LIMITS) or ("fragment" if tablet.fragment > _LIMITS.max_fragment else None)


def _to_json(tablet: Detection) -> dict[str, Any]:
    return {
        "box": list(tablet.box),
        "angle_deg": round(tablet.window.angle_deg, 1),
        "confidence": round(tablet.confidence, 3),
        "fragment": tablet.fragment > _LIMITS.max_fragment,
        "reason": retake_reason(tablet, _LIMITS),
        "outline": tablet.outline.astype(float).round(1).tolist(),
    }

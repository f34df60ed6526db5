"""Finding the tablets in a photo, with no model."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pvedge.imaging import Box, Photo, Pixels, Source
from pvedge.imaging.reading import source_name
from pvedge.locating.crops import NO_TABLET, Roi, find_rois
from pvedge.locating.detection import Detection
from pvedge.locating.locator import Locator
from pvedge.locating.options import PhotoOptions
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
        area: The box that was searched; None for the whole photo.

    Example:
        >>> found = pvedge.locate("tray.jpg")
        >>> print(found.reason or f"{len(found.tablets)} tablets")
    """

    source: str
    tablets: tuple[Detection, ...] = ()
    uncertain: tuple[Detection, ...] = ()
    reason: str | None = None
    area: Box | None = None

    def to_json(self) -> dict[str, Any]:
        """Convert to the object that `pvedge locate --json` prints.

        Returns:
            `source`, `reason`, `tablets` and `uncertain`. Each detection has `box`, `angle_deg`,
            `confidence`, `fragment` (true or false), `reason` (for a retake) and `outline`.

        Example:
            >>> print(json.dumps(pvedge.locate("tray.jpg").to_json()))
        """
        return {
            "source": self.source,
            "tablets": [_to_json(each, self.area) for each in self.tablets],
            "uncertain": [_to_json(each, self.area) for each in self.uncertain],
            "reason": self.reason,
        }


@cache
def embedded_locator() -> Locator:
    """The package's own locator, loaded once."""
    return Locator()


def locate(source: Source, *, area: Box | None = None, bit_depth: int | None = None) -> Locations:
    """Detect every tablet and fragment in a photo. This needs no model.

    Args:
        source: A path, a file's bytes, a PIL image, an RGB array or a `Frame`.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        bit_depth: How many bits of a 16-bit pixel the camera fills, such as 12.

    Returns:
        The `Locations`: each tablet's box, outline, angle and confidence, in reading order.

    Raises:
        PvedgeError: The photo cannot be read, `area` leaves it, or it shows more than 2,000 objects.

    Example:
        >>> for tablet in pvedge.locate("tray.jpg").tablets:
        ...     print(tablet.box, tablet.confidence)
    """
    options = PhotoOptions(bit_depth=bit_depth, area=area)
    found = [
        roi.detection for roi in find_rois(options.open(source), embedded_locator(), options) if roi.detection
    ]
    tablets = tuple(each for each in found if each.confidence >= _LIMITS.min_confidence)
    uncertain = tuple(each for each in found if not each.confidence >= _LIMITS.min_confidence)
    return Locations(source_name(source), tablets, uncertain, None if tablets else NO_TABLET, options.area)


def cut_out(photo: Photo, tablet: Detection) -> Pixels:
    """The tablet at the photo's own resolution, laid level, with a margin."""
    window = Roi(tablet.box, tablet, declared=False).window(_CROP_FRAMING)
    return photo.sample(window, (max(round(window.width), 1), max(round(window.height), 1)))


def remark(tablet: Detection, area: Box | None = None) -> str | None:
    """What would keep this tablet from being `normal`, whatever its score."""
    return _retake_reason(tablet, area) or ("fragment" if tablet.fragment > _LIMITS.max_fragment else None)


def _retake_reason(tablet: Detection, area: Box | None) -> str | None:
    return Roi(tablet.box, tablet, declared=False, in_area=area is not None).retake_reason(_LIMITS)


def _to_json(tablet: Detection, area: Box | None) -> dict[str, Any]:
    return {
        "box": list(tablet.box),
        "angle_deg": round(tablet.window.angle_deg, 1),
        "confidence": round(tablet.confidence, 3),
        "fragment": tablet.fragment > _LIMITS.max_fragment,
        "reason": _retake_reason(tablet, area),
        "outline": tablet.outline.astype(float).round(1).tolist(),
    }

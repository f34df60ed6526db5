"""Finding the tablets in a photo, with no model."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pvedge.imaging import Photo, Pixels, Source, open_photo
from pvedge.imaging.reading import source_name
from pvedge.locating.crops import NO_TABLET, Roi
from pvedge.locating.detection import Detection
from pvedge.locating.locator import Locator
from pvedge.locating.quality import retake_reason
from pvedge.model import Geometry, Limits

_LIMITS = Limits()
_CROP_FRAMING = Geometry(width=16, height=16, framing="stretched", margin=0.1)


@dataclass(frozen=True)
class Locations:
    """The tablets of one photo, in reading order, and the things that may or may not be tablets."""

    source: str
    tablets: tuple[Detection, ...] = ()
    uncertain: tuple[Detection, ...] = ()
    reason: str | None = None
    """Why there are no tablets."""

    def to_json(self) -> dict[str, Any]:
        """The locations as `--json` prints them."""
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
    """Every tablet and fragment in a photo, with its outline, box and angle. Raises if it cannot be read."""
    found = embedded_locator().find(open_photo(source, bit_depth=bit_depth))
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

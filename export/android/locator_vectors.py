"""Reference vectors for the locator's host: the sizes of overviews, and detections in photos and areas."""

from collections.abc import Iterator, Sequence
from itertools import product

from export.android.vector_folder import Vector, VectorFolder
from pvedge.errors import PhotoError
from pvedge.imaging import Box, Photo, open_photo
from pvedge.locating import Locator
from pvedge.locating.locator import _CLOSE_UP_PIXELS, _OVERVIEW_PIXELS, _overview_size
from pvedge.model import load_model

_SIDES_PX = 1, 31, 48, 240, 256, 333, 384, 1200, 3024, 4032, 16320
_PIXELS = _OVERVIEW_PIXELS, _OVERVIEW_PIXELS * 1.7**2, _CLOSE_UP_PIXELS


def locator_vectors(model: str, photos: Sequence[str], folder: VectorFolder) -> Vector:
    """`model` and `photos` name files of the folder."""
    locator = Locator(load_model(folder.root / model, weights=False).locator)
    areas = [(7, 5, 7 + width, 5 + height) for width, height in product(_SIDES_PX, repeat=2)]
    return {
        "model": model,
        "overviews": [
            {"area": area, "pixels": pixels, "size": _overview_size(area, pixels)}
            for area, pixels in product(areas, _PIXELS)
        ],
        "cases": [case for name in photos for case in _cases(locator, name, folder)],
    }


def _cases(locator: Locator, name: str, folder: VectorFolder) -> Iterator[Vector]:
    """The whole photo, an area whose edge runs through its middle, and an area that leaves it."""
    try:
        photo = open_photo(folder.root / name)
    except PhotoError:
        return
    width, height = photo.width, photo.height
    for area in ((0, 0, width, height), (width // 2, height // 9, width, height), (0, 0, width + 1, height)):
        yield {"photo": name, "area": area} | _outcome(locator, photo, area)


def _outcome(locator: Locator, photo: Photo, area: Box) -> Vector:
    try:
        return {"detections": locator.detect(photo, area)}
    except PhotoError as error:
        return {"verdict": "retake", "cause": error.cause, "reason": str(error)}

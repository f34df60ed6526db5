"""The small picture of a photo that a report shows."""

import io
import math

from PIL import Image

from pvedge.imaging import Photo, Size
from pvedge.results.result import Tablet

_SIDE_PX = 288


def thumbnail(photo: Photo, tablet: Tablet | None) -> bytes:
    """A JPEG of the part that was scored, or without a tablet of the whole photo."""
    if tablet is None:
        pixels = photo.overview(_fitted(photo.width, photo.height))
    else:
        pixels = photo.sample(tablet.window, _fitted(tablet.window.width, tablet.window.height))
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg")
    return file.getvalue()


def _fitted(width: float, height: float) -> Size:
    """The area of a square picture, so that a long tablet shows as much detail as a round one."""
    scale = min(_SIDE_PX / math.sqrt(width * height), 2 * _SIDE_PX / max(width, height))
    return max(round(width * scale), 1), max(round(height * scale), 1)

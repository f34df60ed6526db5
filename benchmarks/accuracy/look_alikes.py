"""Good photos with the tablet alone edited: wrong products on the product's own rig."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import pvedge
from benchmarks.accuracy.degradations import gained, shrunk


def look_alikes(photo: Image.Image) -> Iterator[tuple[str, Image.Image]]:
    """Darker, tinted, of other proportions, and of another size beside two good ones. Each has a name."""
    tablets = pvedge.locate(photo).tablets
    if len(tablets) != 1:
        return
    mask = Image.new("L", photo.size)
    ImageDraw.Draw(mask).polygon(tablets[0].outline.ravel().tolist(), fill=255)
    mask = mask.filter(ImageFilter.BoxBlur(1))
    for name, gains in {"25% darker": (0.75,), "tinted": (1, 0.85, 0.7)}.items():
        yield name, Image.composite(gained(*gains)(photo), photo, mask)
    yield "25% flatter", photo.resize((photo.width, round(0.75 * photo.height)), Image.Resampling.LANCZOS)
    for share in (0.6, 0.8, 1.3):
        yield f"{share} times its neighbours", _side_by_side([photo, shrunk(share, photo), photo])


def _side_by_side(photos: list[Image.Image]) -> Image.Image:
    height = max(each.height for each in photos)
    columns = [
        np.pad(np.asarray(each), ((0, height - each.height), (0, 0), (0, 0)), "edge") for each in photos
    ]
    return Image.fromarray(np.hstack(columns))

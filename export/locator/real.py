"""The real photos that `labelling` labelled, and the objects cut out of them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from export.locator import polygons
from pvedge.imaging import find_photos, read_image
from pvedge.synthetic import Sprite
from pvedge.synthetic.fields import Bytes, Field

_UNSURE = 255
_LEAST_SPRITE_PX = 40
_SCENERY_PX = 1400


@dataclass(frozen=True, eq=False)
class Label:
    """One object. A class that is NaN is left out of the loss."""

    hull: Field
    fragment: float = 0.0
    overlap: float = 0.0
    exact: bool = True
    """Whether the hull is known to a fraction of a pixel, as that of a drawn object is."""
    ignore: bool = False
    """Neither object nor surface: training on what is barely visible would cause false positives."""


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    pixels: Bytes
    labels: list[Label]
    sprites: list[Sprite]


def labelled_photos(data: Path, labels: Path) -> dict[str, list[LabelledPhoto]]:
    """By the name of their set."""
    sets = defaultdict(list)
    for path in sorted(labels.rglob("*.png")):
        relative = path.relative_to(labels).with_suffix("")
        name = relative.parts[relative.parts[0] == "objects"]
        sets[name].append(_photo(read_image(data / relative), np.asarray(Image.open(path))))
    return dict(sets)


def scenery_photos(folder: Path) -> list[LabelledPhoto]:
    """Photos of anything but objects on a surface, as they may be seen around one."""
    pictures = [Image.fromarray(read_image(path)) for path in find_photos([folder])]
    for picture in pictures:
        picture.thumbnail((_SCENERY_PX, _SCENERY_PX))
    return [LabelledPhoto(np.asarray(picture), [], []) for picture in pictures]


def _photo(pixels: Bytes, instances: Bytes) -> LabelledPhoto:
    unsure, _ = ndimage.label(instances == _UNSURE)
    labels, sprites = [], []
    for numbers, ignore in ((np.where(unsure, 0, instances), False), (unsure, True)):
        for number, at in enumerate(ndimage.find_objects(numbers), 1):
            mask = np.pad(numbers[at] == number, 2).astype(np.uint8) * np.uint8(255) if at else None
            if mask is None or (hull := polygons.trace(np.asarray(cv2.blur(mask, (3, 3)), np.uint8))) is None:
                continue
            corner = np.array([at[1].start, at[0].start]) - 2
            labels.append(Label(hull + corner, exact=False, ignore=ignore))
            inside = corner.min() > 0 and (corner + mask.shape[::-1] < instances.shape[::-1]).all()
            if inside and not ignore and max(mask.shape) >= _LEAST_SPRITE_PX:
                sprites.append(_sprite(pixels[at], mask, hull))
    return LabelledPhoto(pixels, labels, sprites)


def _sprite(rgb: Bytes, mask: Bytes, hull: Field) -> Sprite:
    """Laid level, and trimmed so that none of the surface comes along."""
    alpha = cv2.blur(cv2.erode(mask, np.ones((3, 3), np.uint8)), (3, 3))
    rgba = np.dstack([np.pad(rgb, ((2, 2), (2, 2), (0, 0)), "edge"), alpha])
    axes = polygons.ellipse_of(hull).axes
    level = hull @ axes
    width, height = np.ceil(np.ptp(level, axis=0)).astype(int).tolist()
    matrix = np.column_stack([axes.T, -level.min(axis=0)])
    return Sprite(
        np.asarray(cv2.warpAffine(rgba, matrix, (width, height)), np.uint8), gloss=0.05, thickness=0.2
    )

"""Real tablet faces, cut out of the NLM reference pictures, and their split by product."""

import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

from pvedge.imaging import read_image
from pvedge.synthetic import Placement, Sprite

_GREY = 118
_SUPERSAMPLE = 4


def split_of(picture: Path) -> str:
    """ "train", "val" or "test" (8 : 1 : 1), by labeller and product code, whatever the pack size."""
    product = "-".join(picture.name.split("-")[:2])
    return {0: "test", 1: "val"}.get(zlib.crc32(product.encode()) % 10, "train")


def pictures(data: Path, split: str) -> list[Path]:
    return [path for path in sorted((data / "nlm-tablets").glob("*.jpg")) if split_of(path) == split]


def cut_out(picture: Path) -> list[Sprite]:
    """Both faces of a product, or nothing when they do not come cleanly off the grey."""
    return [face.sprite for face in in_place(read_image(picture))]


def in_place(rgb: NDArray[np.uint8]) -> list[Placement]:
    """The faces in a reference picture, each where it lies."""
    levels = rgb.astype(np.int16)
    # JPEG smears colour further than brightness, so colour counts for less.
    unlike = np.maximum(np.abs(levels.mean(axis=2) - _GREY), np.ptp(levels, axis=2) / 3) > 11
    solid = ndimage.binary_fill_holes(_thick(unlike))
    labels, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(solid, 7), 7))
    regions = [(at, labels[at] == label) for label, at in enumerate(ndimage.find_objects(labels), 1)]
    faces = [(at, mask) for at, mask in regions if mask.sum() > 2500]
    if len(faces) != 2 or abs(np.log(faces[0][1].sum() / faces[1][1].sum())) > 0.08:
        return []
    alphas = [_convex_alpha(mask) for _, mask in faces]
    if any(mask.sum() < 0.95 * alpha.sum() / 255 for (_, mask), alpha in zip(faces, alphas, strict=True)):
        return []
    return [
        Placement(
            Sprite(np.dstack([rgb[y, x], alpha])),
            max(alpha.shape),
            0,
            (x.start + x.stop) / 2,
            (y.start + y.stop) / 2,
        )
        for ((y, x), _), alpha in zip(faces, alphas, strict=True)
    ]


def _thick(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`mask` without the rulers' thin lines."""
    thick: NDArray[np.bool_] = ndimage.maximum_filter(ndimage.minimum_filter(mask, 3), 3)
    return thick


def _convex_alpha(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The smooth hull of `mask`, drawn a little inside it so that no grey comes along."""
    points = np.argwhere(mask ^ ndimage.minimum_filter(mask, 3, mode="constant"))[:, ::-1] + 0.5
    hull = points[ConvexHull(points).vertices]
    outward = hull - hull.mean(axis=0)
    hull -= 0.8 * outward / np.linalg.norm(outward, axis=1, keepdims=True)
    canvas = Image.new("L", (mask.shape[1] * _SUPERSAMPLE, mask.shape[0] * _SUPERSAMPLE))
    ImageDraw.Draw(canvas).polygon((hull * _SUPERSAMPLE - 0.5).ravel().tolist(), fill=255)
    return np.asarray(canvas.reduce(_SUPERSAMPLE))

"""The embedded feature network, and the ways in which a good tablet might have lain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from pvedge.backends.onnx_runtime import open_session
from pvedge.imaging import Pixels
from pvedge.parallel import ordered_map
from pvedge.progress import track

Floats = NDArray[np.float32]

STRIDE = 8

# Views of all tablets together, so that a small batch is turned more often than a large one.
_LONG_VIEWS, _ROUND_VIEWS = 64, 192
_SHIFT_PX = 3
_WHITE_BALANCE = 0.03


def embedded_graph() -> bytes:
    """ONNX from `crops` and `level` to `patches` (N x cells x channels) and `summary` (N x channels)."""
    return (files("pvedge.teaching") / "features.onnx").read_bytes()


@dataclass(frozen=True, eq=False)
class Features:
    """Indexed by tablet, then by view. View 0 is the crop as it was photographed."""

    patches: Floats
    summary: Floats
    level: float
    """The product's usual brightness, which every crop is brought to."""


def extract(crops: Sequence[Pixels], threads: int | None, progress: bool) -> Features:
    """The features of each crop and of its turned and shifted views."""
    session = open_session(embedded_graph(), threads=1)
    height, width, _ = crops[0].shape
    is_round = width == height
    count = max(2, math.ceil((_ROUND_VIEWS if is_round else _LONG_VIEWS) / len(crops)))
    level = float(np.median([crop.sum() / np.count_nonzero(crop) for crop in crops]))

    def describe(index: int) -> list[Floats]:
        rng = np.random.default_rng(index)
        turns = (np.arange(count) + rng.uniform(-0.5, 0.5, count)) * 360 / count
        turns = turns if is_round else np.arange(count) * 180 + rng.normal(0, 1, count)
        views = [crops[index], *(_view(crops[index], turn, rng) for turn in turns[1:])]
        outputs = [session.run(None, {"crops": view[None], "level": np.float32([level])}) for view in views]
        return [np.concatenate(each) for each in zip(*outputs, strict=True)]

    described = track(
        ordered_map(describe, range(len(crops)), threads), "Learning", len(crops), show=progress
    )
    patches, summary = map(np.stack, zip(*described, strict=True))
    return Features(patches, summary, level)


def _view(crop: Pixels, turn_deg: float, rng: np.random.Generator) -> Pixels:
    shift = tuple(rng.uniform(-_SHIFT_PX, _SHIFT_PX, 2))
    gains = rng.uniform(1 - _WHITE_BALANCE, 1 + _WHITE_BALANCE, 3)
    image = Image.fromarray(crop)
    inside = image.rotate(turn_deg, Image.Resampling.NEAREST, translate=shift).point([0, *[255] * 255] * 3)
    turned = image.rotate(turn_deg, Image.Resampling.BICUBIC, translate=shift)
    tinted = turned.point(np.outer(gains, np.arange(256)).round().clip(1, 255).astype(int).ravel().tolist())
    return np.asarray(ImageChops.darker(tinted, inside))

"""The embedded feature network, and the features of a batch of tablets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.backends.onnx_runtime import open_session
from pvedge.imaging import Pixels
from pvedge.teaching.augmentation import views

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

STRIDES = {"fine": 8, "coarse": 16}
"""The side of a patch in the crop's pixels, for each level of features."""
LEAST_COVER = 0.1
"""A patch that shows less of the tablet than this share does not count."""

_PATCHES = 20_000  # Of all tablets together, at each level.


def embedded_graph() -> bytes:
    """ONNX from `crops`, whose sides are multiples of 16, to four outputs.

    `fine` has EfficientNet-B0's features for each 8 x 8 patch, and `coarse` those distilled from DINOv2 for
    each 16 x 16. `cover` is the tablet's share of each fine patch. `traits` are red's share of its colour
    less blue's, green's share, and the logarithm of its share of the crop, which follows its proportions.
    """
    return (files("pvedge.teaching") / "features.onnx").read_bytes()


@dataclass(frozen=True, eq=False)
class TabletFeatures:
    """The features of one tablet and of its augmented views."""

    outputs: dict[str, NDArray[np.float16]]
    """The network's outputs for its crop."""
    patches: dict[str, Floats]
    """For each level, a sample from all its views."""
    faces: Floats
    """Each view's mean coarse patch."""


@dataclass(frozen=True, eq=False)
class Features:
    """The tablets of a batch."""

    tablets: Sequence[TabletFeatures]
    grid: tuple[int, int]
    """A crop's rows and columns of fine patches."""


def extract(crops: Sequence[Pixels], threads: int | None, progress: bool) -> Features:
    """The features of each crop and of its turned and shifted views."""
    session = open_session(embedded_graph(), threads=1)
    names = [each.name for each in session.get_outputs()]
    count = math.ceil(_PATCHES / len(crops))

    def describe(index: int) -> TabletFeatures:
        rng = np.random.default_rng(index)
        outputs = [
            dict(zip(names, session.run(None, {"crops": view[None]}), strict=True))
            for view in views(crops[index], len(crops), rng)
        ]
        patches = {}
        for level in STRIDES:
            shown = np.concatenate([each[level][0, _cover(each, level) > LEAST_COVER] for each in outputs])
            patches[level] = shown[rng.permutation(len(shown))[:count]]
        faces = [np.average(each["coarse"][0], 0, _cover(each, "coarse") + 1e-6) for each in outputs]
        halved = {name: each.astype(np.float16) for name, each in outputs[0].items()}
        return TabletFeatures(halved, patches, np.array(faces, np.float32))

    described = ordered_map(describe, range(len(crops)), threads)
    grid = (crops[0].shape[0] // STRIDES["fine"], crops[0].shape[1] // STRIDES["fine"])
    return Features(list(track(described, "Learning", len(crops), show=progress)), grid)


def _cover(outputs: dict[str, Floats], level: str) -> Floats:
    cover, step = outputs["cover"][0, 0], STRIDES[level] // STRIDES["fine"]
    return np.asarray(cover.reshape(len(cover) // step, step, -1, step).mean(axis=(1, 3)).ravel())

"""The embedded feature network."""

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

STRIDE = 8

_ZONES = 8
_LEARNT_SHARE = 0.5  # Of a view's patches. Neighbours overlap, and the rest would only cost time.


def embedded_graph() -> bytes:
    """ONNX from `crops` and the product's `colour` to four outputs.

    `patches` are the features of each 8 x 8 cell, and `cover` says which cells show the tablet. `face` is a
    global descriptor, and `traits` are statistics of shape and colour.
    """
    return (files("pvedge.teaching") / "features.onnx").read_bytes()


def zones(rows: int, columns: int) -> NDArray[np.int64]:
    """The cells of each zone: rings of a round tablet, which lies at any angle; bands across a long one."""
    y, x = np.mgrid[:rows, :columns]
    place = np.hypot(y - (rows - 1) / 2, x - (columns - 1) / 2) if rows == columns else x
    order = np.argsort(place, axis=None, kind="stable").astype(np.int64)
    slots = _ZONES * math.ceil(order.size / _ZONES)
    return order.take(np.linspace(0, order.size - 1, slots).round().astype(int)).reshape(_ZONES, -1)


@dataclass(frozen=True, eq=False)
class TabletFeatures:
    """The features of one tablet and of its augmented views."""

    outputs: dict[str, Floats]
    """The network's outputs for its crop."""
    patches: Floats
    """A sample from all its views, indexed by zone, patch and channel."""
    faces: Floats
    """The global descriptor of each view."""


@dataclass(frozen=True, eq=False)
class Features:
    """The tablets of a batch."""

    tablets: Sequence[TabletFeatures]
    grid: tuple[int, int]
    """A crop's rows and columns of cells."""
    colour: Floats
    """The product's usual colour, towards which every crop is corrected."""


def extract(crops: Sequence[Pixels], threads: int | None, progress: bool) -> Features:
    """The features of each crop and of its turned and shifted views."""
    session = open_session(embedded_graph(), threads=1)
    names = [each.name for each in session.get_outputs()]
    colour = np.median([mean_colour(crop) for crop in crops], axis=0).astype(np.float32).reshape(1, 3, 1, 1)
    grid = (crops[0].shape[0] // STRIDE, crops[0].shape[1] // STRIDE)
    cells = zones(*grid)
    count = math.ceil(_LEARNT_SHARE * cells.shape[1])

    def describe(index: int) -> TabletFeatures:
        rng = np.random.default_rng(index)
        outputs = [
            dict(zip(names, session.run(None, {"crops": view[None], "colour": colour}), strict=True))
            for view in views(crops[index], len(crops), rng)
        ]
        patches = [each["patches"][0, rng.permuted(cells, axis=1)[:, :count]] for each in outputs]
        faces = [each["face"] for each in outputs]
        return TabletFeatures(outputs[0], np.concatenate(patches, axis=1), np.concatenate(faces))

    described = ordered_map(describe, range(len(crops)), threads)
    return Features(list(track(described, "Learning", len(crops), show=progress)), grid, colour)


def mean_colour(crop: Pixels) -> NDArray[np.float64]:
    """Of the part that is not blacked out."""
    pixels = crop[::2, ::2].reshape(-1, 3)
    return np.asarray(pixels.sum(axis=0) / np.count_nonzero(pixels[:, 0]))

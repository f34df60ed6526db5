"""Filters on small maps. The base install has neither SciPy nor OpenCV."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from pvedge.teaching.rig.colours import Floats

Mask = NDArray[np.bool_]


def neighbourhoods(values: Floats, radius: int) -> Floats:
    """The square around each cell of an H x W map, as two further axes."""
    return sliding_window_view(np.pad(values, radius, "edge"), (2 * radius + 1,) * 2)


def masked_median(stack: Floats, seen: Mask) -> Floats:
    """Of N x H x W x C values, over those that are `seen` (N x H x W). Infinite where there is none."""
    ranked = np.sort(np.where(seen[..., None], stack, np.float32(np.inf)), axis=0)
    middle = np.maximum(seen.sum(axis=0) - 1, 0) // 2
    return np.asarray(np.take_along_axis(ranked, middle[None, ..., None], axis=0)[0])


def filled(values: Floats, known: Mask) -> Floats:
    """H x W x C, with the cells that are not `known` interpolated from those that are (push-pull)."""
    if known.all() or not known.any():
        return values
    height, width, channels = values.shape
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    weighted = np.concatenate([np.where(known[..., None], values, 0), known[..., None]], axis=2)
    sums = np.pad(weighted, padding).reshape(-(-height // 2), 2, -1, 2, channels + 1).sum(axis=(1, 3))
    coarse = filled(sums[..., :-1] / np.maximum(sums[..., -1:], 1), sums[..., -1] > 0)
    planes = (Image.fromarray(np.ascontiguousarray(plane, np.float32)) for plane in coarse.transpose(2, 0, 1))
    box = (0, 0, width / 2, height / 2)
    smooth = np.stack(
        [np.asarray(each.resize((width, height), Image.Resampling.BILINEAR, box)) for each in planes], axis=2
    )
    return np.where(known[..., None], values, smooth)

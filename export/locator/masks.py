"""Operations on the boolean masks from which labels are made."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]
Mask = NDArray[np.bool_]
Box = NDArray[Any]  # Left, top, right and bottom, in pixels.


def outline(mask: Mask) -> Image:
    """The outer contour of the largest piece of a mask that is not empty."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(contours, key=cv2.contourArea)


def filled(points: Image, shape: tuple[int, ...]) -> Mask:
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), [points.round().astype(np.int32)], (1,)) > 0


def solid(mask: Mask) -> Mask:
    """The largest piece of a mask, with its holes filled."""
    return filled(outline(mask), mask.shape) if mask.any() else mask


def hull(mask: Mask) -> Mask:
    return filled(cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32)), mask.shape)


def morph(mask: Mask, operation: int, radius: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.morphologyEx(mask.astype(np.uint8), operation, disc) > 0


def grown(mask: Mask, radius: int) -> Mask:
    return morph(mask, cv2.MORPH_DILATE, radius)


def pieces(mask: Mask, least_area: int) -> list[Mask]:
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return [numbers == n for n in range(1, count) if stats[n, cv2.CC_STAT_AREA] >= least_area]


def at_edge(mask: Mask) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def box_of(mask: Mask) -> Box:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([left, top, left + width, top + height])


def box_mask(box: Box, shape: tuple[int, ...]) -> Mask:
    return filled(box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2), shape)


def share(mask: Mask, within: Mask) -> float:
    """How much of `mask` lies in `within`."""
    return float(np.count_nonzero(mask & within) / max(int(np.count_nonzero(mask)), 1))


def iou(first: Mask, second: Mask) -> float:
    return share(first | second, first & second)

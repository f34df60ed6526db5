"""From a photo to the crops that a model scores: the one path of training, teaching and inspection."""

import cmath
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pvedge.errors import Problem
from pvedge.imaging import Box, Photo, Pixels, Window
from pvedge.locating.detection import Detection, picture_problem
from pvedge.locating.locator import Locator
from pvedge.locating.options import PhotoOptions, on_rig
from pvedge.locating.rig import RigLocator
from pvedge.model import Geometry, Limits

NO_TABLET = "no tablet found: put it on a plain surface, in view and in focus"
_CUT_BY_AREA = Problem("cut", "cut by the area's edge: bring the whole tablet into the area")


@dataclass(frozen=True, eq=False)
class Roi:
    """The region of interest of one tablet. In a declared box, `detection` is None if nothing was found."""

    box: Box
    detection: Detection | None
    declared: bool
    in_area: bool = False
    """Whether only an area of the photo, or a rig's region, was searched."""
    light: float = 1.0
    """On a fixed rig: how bright the background is, as a multiple of the taught one."""

    def problem(self, limits: Limits) -> Problem | None:
        """Why this picture of the tablet cannot be trusted; None if it can."""
        if self.detection is None:
            return Problem("no_tablet", NO_TABLET)
        problem = picture_problem(self.detection, limits)
        return _CUT_BY_AREA if self.in_area and problem and problem.cause == "cut" else problem

    def retake_reason(self, limits: Limits) -> str | None:
        """The reason of `problem`, or None."""
        problem = self.problem(limits)
        return problem.reason if problem else None

    def is_fragment(self, limits: Limits) -> bool:
        """Whether the outline is that of a broken piece."""
        return self.detection is not None and not self.detection.fragment <= limits.max_fragment

    def window(self, geometry: Geometry) -> Window:
        """The part of the photo that `crop` shows."""
        if self.detection is None or self._is_whole_box(geometry):
            return _box_window(self.box)
        if geometry.framing == "upright":
            return _upright_window(_box_window(self.detection.box), geometry)
        if geometry.framing == "fitted" and geometry.width == geometry.height:
            return _rotated_window(_circumscribed(self.detection.outline), geometry)
        return _rotated_window(self.detection.window, geometry)

    def crop(self, photo: Photo, geometry: Geometry) -> Pixels:
        """The graph's input for this tablet."""
        return self.masked(self.sample(photo, geometry), geometry)

    def sample(self, photo: Photo, geometry: Geometry) -> Pixels:
        """The crop with nothing blacked out."""
        size = (geometry.width, geometry.height)
        if self._is_whole_box(geometry):
            return photo.squash(size, self.box)
        return photo.sample(self.window(geometry), size)

    def masked(self, pixels: Pixels, geometry: Geometry) -> Pixels:
        """The graph's input, from the `sample`."""
        if geometry.framing == "fitted" and self.detection:
            return _mask_background(pixels, self.window(geometry), self.detection.outline, geometry.rim)
        return pixels

    def _is_whole_box(self, geometry: Geometry) -> bool:
        # A model made from located tablets has never seen a squashed picture, so it gets its own framing
        # even inside a declared box.
        return self.declared and geometry.framing == "upright"


def find_rois(photo: Photo, locator: Locator, options: PhotoOptions) -> list[Roi]:
    """The tablets of `photo`, in reading order. A declared box gives exactly one, except on a rig."""
    if isinstance(locator, RigLocator):
        options = on_rig(options, locator.rig)
        in_area = bool(options.area or options.region)
        found, light = locator.detect_with_light(photo)
        return [Roi(each.box, each, declared=False, in_area=in_area, light=light) for each in found]
    box = options.box(photo)
    if box is not None:
        return [Roi(box, locator.detect_one(photo, box), declared=True)]
    area = options.searched(photo)
    return [
        Roi(each.box, each, declared=False, in_area=area is not None) for each in locator.detect(photo, area)
    ]


def upright_geometry(width: int, height: int, examples: Iterable[Roi] = ()) -> Geometry:
    """The geometry that frames a located tablet as the cropped `examples` frame theirs."""
    pairs = [(_box_window(each.box), _box_window(each.detection.box)) for each in examples if each.detection]
    margins, squareness = [], []
    for picture, tablet in pairs:
        sides = [(tablet.width, picture.width), (tablet.height, picture.height)]
        (breadth, frame_breadth), (length, frame_length) = sorted(sides)
        margins.append(max(frame_length / length - 1, 0) / 2)
        if length > 1.2 * breadth:  # A round tablet looks the same in either style.
            squareness.append(1 - (frame_length - frame_breadth) / (length - breadth))
    return Geometry(
        width=width,
        height=height,
        framing="upright",
        margin=round(float(np.clip(np.median(margins or [0.1]), 0.02, 50)), 3),
        squareness=round(float(np.clip(np.median(squareness or [0.0]), 0, 1)), 3),
    )


def in_crop(points: NDArray[np.float32], window: Window, size: tuple[int, int]) -> NDArray[np.float64]:
    """Points of the photo, as pixels of the crop of that size which shows `window`."""
    cos, sin = math.cos(math.radians(window.angle_deg)), math.sin(math.radians(window.angle_deg))
    level = (points - (window.cx, window.cy)) @ np.array([[cos, -sin], [sin, cos]])
    return np.asarray(level * np.divide(size, (window.width, window.height)) + np.divide(size, 2))


def hottest_point(heat: NDArray[np.float32], window: Window) -> tuple[float, float]:
    """The point of the photo at which a heat map over `window` is highest."""
    rows, columns = heat.shape
    row, column = divmod(int(heat.argmax()), columns)
    offset = complex(
        ((column + 0.5) / columns - 0.5) * window.width, ((row + 0.5) / rows - 0.5) * window.height
    )
    turned = offset * cmath.rect(1, math.radians(window.angle_deg))
    return window.cx + turned.real, window.cy + turned.imag


def _box_window(box: Box) -> Window:
    x0, y0, x1, y1 = box
    return Window((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)


def _upright_window(box: Window, geometry: Geometry) -> Window:
    length = max(box.width, box.height)
    width, height = (
        side + (length - side) * geometry.squareness + 2 * geometry.margin * length
        for side in (box.width, box.height)
    )
    return Window(box.cx, box.cy, width, height)


def _rotated_window(tight: Window, geometry: Geometry) -> Window:
    """`tight` with the geometry's margin and, when fitted, its aspect ratio."""
    padding = 2 * geometry.margin * min(tight.width, tight.height)
    width, height = tight.width + padding, tight.height + padding
    if geometry.framing == "fitted":
        scale = max(width / geometry.width, height / geometry.height)
        width, height = scale * geometry.width, scale * geometry.height
    return Window(tight.cx, tight.cy, width, height, tight.angle_deg)


def _circumscribed(outline: NDArray[np.float32]) -> Window:
    """The square around the outline's centre of area that holds it at any angle."""
    middle = outline.mean(axis=0, dtype=float)
    a, b = outline - middle, np.roll(outline, -1, axis=0) - middle
    areas = np.abs(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) + 1e-9
    centre = middle + areas @ (a + b) / (3 * areas.sum())
    side = 2 * float(np.linalg.norm(outline - centre, axis=1).max())
    return Window(float(centre[0]), float(centre[1]), side, side)


def _dilate(points: NDArray[np.floating], rim_px: float) -> NDArray[np.floating]:
    """Move the outline outwards: it can fall a little short of the edge, and would then hide a crack."""
    along = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
    outwards = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True).clip(1e-6)
    return np.asarray(points + rim_px * outwards)


def _mask_background(pixels: Pixels, window: Window, outline: NDArray[np.float32], rim: float) -> Pixels:
    """0 outside the outline and at least 1 inside, so that the graph can tell tablet from table."""
    height, width, _ = pixels.shape
    points = _dilate(in_crop(outline, window, (width, height)), rim * width)
    inside = Image.new("RGB", (width, height))
    ImageDraw.Draw(inside).polygon(points.ravel().tolist(), fill=(1, 1, 1))
    ones = np.asarray(inside)
    return np.asarray(np.maximum(pixels, ones) * ones, np.uint8)

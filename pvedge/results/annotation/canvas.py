"""Drawing outlines, labels, heat and a headline on a shrunken photo."""

import math
import textwrap

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pvedge.imaging import Box, Photo, Window

Colour = tuple[int, int, int]

_SHORTEST_PX, _LONGEST_PX = 640, 2000


def heat_overlay(heat: NDArray[np.float32], threshold: float) -> Image.Image:
    """A heat grid as RGBA: clear well under the threshold, yellow as it nears it, red at the peak."""
    heat = np.nan_to_num(heat)
    top = max(float(heat.max()), threshold, 1e-6)
    level = np.clip((heat / top - 0.6) / 0.4, 0, 1)
    channels = (np.ones_like(level), 0.9 * (1 - level), np.zeros_like(level), 0.55 * np.sqrt(level))
    return Image.fromarray((np.stack(channels, axis=-1) * 255).astype(np.uint8))


class Canvas:
    """A photo at a size fit to look at. Positions are given in pixels of the upright photo."""

    def __init__(self, photo: Photo) -> None:
        side = max(photo.width, photo.height)
        self._scale = min(max(side, _SHORTEST_PX), _LONGEST_PX) / side
        size = (max(round(photo.width * self._scale), 1), max(round(photo.height * self._scale), 1))
        self._image = Image.fromarray(photo.squash(size))
        self._draw = ImageDraw.Draw(self._image)
        self._unit = max(size) / 640

    def heat(self, overlay: Image.Image, window: Window) -> None:
        """Lay `overlay` over the part of the photo that was scored."""
        size = (max(round(window.width * self._scale), 1), max(round(window.height * self._scale), 1))
        patch = overlay.resize(size, Image.Resampling.BICUBIC)
        patch = patch.rotate(-window.angle_deg, Image.Resampling.BILINEAR, expand=True)
        x, y = window.cx * self._scale - patch.width / 2, window.cy * self._scale - patch.height / 2
        self._image.paste(patch, (round(x), round(y)), patch)

    def outline(self, box: Box, outline: NDArray[np.float32] | None, colour: Colour) -> None:
        """Ring a tablet just outside its edge, which stays in view; without an outline, draw its box."""
        width = math.ceil(1.3 * self._unit)
        if outline is None:
            self._draw.rectangle([side * self._scale for side in box], outline=colour, width=width)
            return
        points = outline * self._scale
        outwards = points - points.mean(axis=0)
        points = points + 1.5 * width * outwards / np.linalg.norm(outwards, axis=1, keepdims=True).clip(1e-6)
        self._draw.line([*map(tuple, points), *map(tuple, points[:2])], colour, width, joint="curve")

    def label(self, box: Box, text: str, colour: Colour, tablet_px: float) -> None:
        """Write `text` above a box, inside the picture, in letters that suit tablets of that length."""
        x0, y0, x1, _ = (side * self._scale for side in box)
        font = ImageFont.load_default(
            round(min(max(tablet_px * self._scale / 10, 6 * self._unit), 13 * self._unit))
        )
        *_, width, height = font.getbbox(f"{text}g")
        x = min(max((x0 + x1 - width) / 2, 0), self._image.width - width)
        y = max(y0 - height - 4 * self._unit, 0)
        self._draw.rounded_rectangle((x, y, x + width, y + height + 1), height / 4, fill=colour)
        self._draw.text((x + width / 2, y), text, "white", font, anchor="ma")

    def with_headline(self, text: str, colour: Colour) -> Image.Image:
        """The finished picture, under a band that says `text`."""
        size = round(14 * self._unit)
        width = max(self._image.width, 24 * size)
        lines = textwrap.wrap(text, int(1.8 * width / size) - 2)
        band = round(size * (1.3 * len(lines) + 0.6))
        picture = Image.new("RGB", (width, band + self._image.height), colour)
        picture.paste(self._image, (0, band))
        draw, font = ImageDraw.Draw(picture), ImageFont.load_default(size)
        for number, line in enumerate(lines):
            draw.text((size / 2, size * (0.3 + 1.3 * number)), line, "white", font)
        return picture

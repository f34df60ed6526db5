"""What training scenes are drawn on: surfaces, clutter, scenery, and phone photos with their own pills."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from pvedge.imaging import Photo, Window, open_photo
from pvedge.synthetic import SURFACES, draw_surface
from pvedge.synthetic.fields import Colour, Field, Rng, noise, random_colour, tint, to_bytes

SIDE_PX = 384


@dataclass(frozen=True, eq=False)
class Background:
    image: Image.Image
    boxes: Field = field(default_factory=lambda: np.empty((0, 4)))
    """The real pills in it, as x0, y0, x1, y1."""
    empty_share: float = 0.06
    """How often no tablet is added."""


def phone_pills(data: Path, split: str) -> list[tuple[Photo, Field]]:
    """The photos of one split, each with its boxes."""
    labelled = []
    for path in sorted((data / "phone-pills" / "images" / split).glob("*.jpg")):
        photo = open_photo(path)
        numbers = (data / "phone-pills" / "labels" / split / f"{path.stem}.txt").read_text().split()
        rows = np.array(numbers, float).reshape(-1, 5)
        corners = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2])
        labelled.append((photo, corners * ([photo.width, photo.height] * 2)))
    return labelled


def phone_background(photo: Photo, boxes: Field, rng: Rng) -> Background:
    side = rng.uniform(0.5, 1) * min(photo.width, photo.height)
    corner = rng.random(2) * (np.array([photo.width, photo.height]) - side)
    pixels = photo.sample(Window(corner[0] + side / 2, corner[1] + side / 2, side, side), (SIDE_PX, SIDE_PX))
    boxes = (boxes - np.tile(corner, 2)) * SIDE_PX / side
    for _ in range(rng.integers(1, 5)):
        pixels, boxes = np.rot90(pixels), boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + [0, SIDE_PX] * 2
    if rng.random() < 0.5:
        pixels, boxes = pixels.swapaxes(0, 1), boxes[:, [1, 0, 3, 2]]
    return Background(
        Image.fromarray(pixels[..., rng.permutation(3)] if rng.random() < 0.15 else pixels), boxes, 0.55
    )


def scenery_background(photo: Photo, rng: Rng) -> Background:
    short = min(photo.width, photo.height)
    side = short * min(1, 250 / short) ** rng.random() ** 1.5
    centre = side / 2 + rng.random(2) * (np.array([photo.width, photo.height]) - side)
    window = Window(centre[0], centre[1], side, side * rng.uniform(0.7, 1), rng.uniform(0, 360))
    pixels = photo.sample_fast(window, (SIDE_PX, SIDE_PX))
    if rng.random() < 0.6:
        pixels = pixels[..., rng.permutation(3)]
    image = Image.fromarray(255 - pixels if rng.random() < 0.2 else pixels)
    image = ImageEnhance.Contrast(ImageEnhance.Color(image).enhance(rng.uniform(0.5, 2))).enhance(
        rng.uniform(0.7, 1.7)
    )
    return Background(image, empty_share=0.55)


def mottled_background(rng: Rng) -> Background:
    """Blots and glints of every size, like foliage, stains or things out of focus."""
    size = (SIDE_PX // 2, SIDE_PX // 2)
    rgb: Field = np.full((*size, 3), random_colour(rng, (0, 0.8), (0, 1)), np.float32)
    for _ in range(rng.integers(2, 6)):
        cell_px = 4 * 10 ** rng.random()
        height = noise(size, cell_px, rng, rng.uniform(1, 3)) + rng.uniform(0.2, 0.5) * noise(
            size, cell_px / 3, rng
        )
        share = np.clip((height - rng.uniform(0, 1.4)) * 8 ** rng.random() / 2, 0, 1)
        rgb = np.rot90(tint(rgb, random_colour(rng, (0, 1), (0, 1)), share))
    return Background(Image.fromarray(to_bytes(rgb)).resize((SIDE_PX, SIDE_PX)), empty_share=0.55)


def drawn_background(rng: Rng, colour: Colour | None) -> Background:
    """A surface, perhaps with a sheet of another on it, perhaps cluttered."""
    image = _surface(rng, colour)
    if rng.random() < 0.25:
        sheet = Image.new("L", image.size)
        circle = (*rng.uniform(0, SIDE_PX, 2), rng.uniform(0.4, 0.9) * SIDE_PX)
        ImageDraw.Draw(sheet).regular_polygon(circle, 4, rng.uniform(0, 90), fill=255)
        image = Image.composite(image, _surface(rng, None), sheet.filter(ImageFilter.BoxBlur(0.7)))
    if rng.random() < 0.35:
        layer = Image.new("RGBA", (2 * SIDE_PX, 2 * SIDE_PX))
        for _ in range(rng.integers(1, 5)):
            _clutter(ImageDraw.Draw(layer), rng)
        layer = layer.reduce(2).rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR)
        image.paste(layer, mask=layer)
    return Background(image)


def _surface(rng: Rng, colour: Colour | None) -> Image.Image:
    if colour is None and rng.random() < 0.65:
        colour = random_colour(rng, (0, rng.choice([0.1, 0.4, 1])), (0.03, 1))
    kind = str(rng.choice(["plain", "paper", "lined", "lined", "lined", *SURFACES]))
    side = round(SIDE_PX * rng.uniform(0.4, 1))
    surface = draw_surface(kind, (side, side), rng, colour)
    return surface.resize((SIDE_PX, SIDE_PX), Image.Resampling.BILINEAR)


def _clutter(pen: ImageDraw.ImageDraw, rng: Rng) -> None:
    """Things on a bench that are not tablets: rings, keys, pens, rulers, scribbles and dust."""
    colour = random_colour(rng, (0, rng.random()), (0, 1))
    x, y = rng.uniform(0, 2 * SIDE_PX, 2)
    size, kind = 20 * 8 ** rng.random(), rng.integers(6)
    if kind == 0:
        pen.ellipse(
            [x, y, x + size, y + size * rng.uniform(0.5, 1)],
            None,
            colour,
            1 + int(size * rng.uniform(0, 0.2)),
        )
    elif kind == 1:
        legend = random_colour(rng, (0, 0.1), (0, 1))
        for row, column in np.ndindex(int(rng.integers(1, 5)), int(rng.integers(1, 9))):
            left, top = x + 1.15 * size * column, y + 1.15 * size * row
            pen.rounded_rectangle([left, top, left + size, top + size], size / 16, colour)
            pen.text(
                (left + size / 4, top + size / 4), chr(rng.integers(65, 91)), legend, font_size=size // 3
            )
    elif kind == 2:
        pen.rounded_rectangle(
            [x - 5 * size, y, x + 5 * size, y + size / 2], size * rng.uniform(0, 0.25), colour
        )
    elif kind == 3:
        pen.line([0, y, 2 * SIDE_PX, y], colour, 2)
        for tick, left in enumerate(np.arange(0, 2 * SIDE_PX, size / 4)):
            pen.line([left, y, left, y + size / (4 if tick % 5 else 2)], colour, 2)
    elif kind == 4:
        path = np.cumsum(np.cumsum(rng.normal(0, size / 12, (30, 2)), axis=0), axis=0) + np.array([x, y])
        pen.line(path.ravel().tolist(), colour, int(rng.integers(2, 14)), "curve")
    else:
        for spot in rng.uniform(0, 2 * SIDE_PX, (40, 2)).tolist():
            pen.circle(spot, rng.uniform(0.5, 3), colour)

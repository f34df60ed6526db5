"""What training scenes are drawn on: surfaces, sheets and trays, and real photos with their own objects."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from PIL import Image, ImageDraw

from export.locator import polygons
from export.locator.real import Label, LabelledPhoto
from pvedge.synthetic import SURFACES, draw_surface
from pvedge.synthetic.fields import Colour, Field, Rng, grid, noise, random_colour, tint, to_bytes

SIDE_PX = 416
FRAME = polygons.rectangle(0, 0, SIDE_PX, SIDE_PX)


@dataclass(frozen=True, eq=False)
class Background:
    image: Image.Image
    labels: list[Label] = field(default_factory=list)
    floor: Field = field(default_factory=lambda: FRAME)
    """Where objects are put."""


def real_background(photo: LabelledPhoto, rng: Rng) -> Background:
    """A square of the photo, turned, with the objects that it shows."""
    sides = np.array(photo.pixels.shape[1::-1])
    side = sides.min() * min(1, rng.uniform(0.35 if photo.labels else 0.15, 1.3))
    middle = side / 2 + rng.random(2) * (sides - side)
    shrink = min(1, 1.3 * SIDE_PX / side)
    pixels = cv2.resize(photo.pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else 0
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * SIDE_PX / side
    turn *= rng.uniform(1, 1.2, (2, 1))
    shift = SIDE_PX / 2 - turn @ middle
    # OpenCV counts from pixel centres.
    matrix = np.c_[turn / shrink, shift + turn.sum(axis=1) / shrink / 2 - 0.5]
    corners = np.mean(pixels[::16, ::16], axis=(0, 1)) * rng.choice([0, 1, 1])
    turned = cv2.warpAffine(
        pixels, matrix, (SIDE_PX, SIDE_PX), flags=cv2.INTER_CUBIC, borderValue=corners.tolist()
    )
    image, labels = (
        Image.fromarray(turned),
        [replace(each, hull=each.hull @ turn.T + shift) for each in photo.labels],
    )
    return Background(image, [each for each in labels if len(polygons.intersection(each.hull, FRAME))])


def drawn_background(rng: Rng, colour: Colour | None = None) -> Background:
    """A surface, perhaps with marks on it."""
    image = _surface(rng, colour)
    if rng.random() < 0.25:
        layer = Image.new("RGBA", (2 * SIDE_PX, 2 * SIDE_PX))
        for _ in range(rng.integers(1, 3)):
            _draw_mark(ImageDraw.Draw(layer), rng)
        layer = layer.reduce(2).rotate(rng.choice([0, rng.uniform(0, 360)]), Image.Resampling.BILINEAR)
        image.paste(layer, mask=layer)
    return Background(image)


def plain_background(level: int, rng: Rng) -> Background:
    return Background(
        draw_surface(str(rng.choice(["plain", "paper"])), (SIDE_PX, SIDE_PX), rng, (level,) * 3)
    )


def bench(rng: Rng) -> Background:
    """What may be seen around a tray: a table, keyboards, cables and whatever else."""
    image = _surface(rng, None)
    layer = Image.new("RGBA", (2 * SIDE_PX, 2 * SIDE_PX))
    for _ in range(rng.integers(1, 6)):
        _draw_equipment(ImageDraw.Draw(layer), rng)
    layer = layer.reduce(2).rotate(rng.normal(0, 8), Image.Resampling.BILINEAR)
    image.paste(layer, mask=layer)
    return Background(image)


def with_tray(under: Background, rng: Rng, colour: Colour | None) -> Background:
    """A sheet, a tray or a dish. It is the surface, and no object, as long as something lies on it."""
    colour = colour or random_colour(rng, (0, rng.choice([0.08, 0.08, 0.8])), (0.2, 1))
    if rng.random() < 0.2:
        turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        rim = np.stack([np.cos(turns), np.sin(turns)], axis=1) * rng.uniform(0.43, 0.62) + rng.normal(
            0.5, 0.02, 2
        )
    else:
        insets = rng.uniform(-0.04, 0.16, 4)
        rim = polygons.rectangle(*insets[:2], *(1 - insets[2:])) + rng.normal(0, 0.015, (4, 2))
    rim = polygons.hull_of(rim * SIDE_PX)
    floor = (rim - rim.mean(axis=0)) * rng.choice([1, rng.uniform(0.8, 0.96)], p=[0.3, 0.7]) + rim.mean(
        axis=0
    )
    pixels = np.array(under.image)
    shades = rng.uniform(0.55, 1.1) + rng.normal(0, 0.12 if len(rim) == 4 else 0, len(rim))
    for at, shade in enumerate(shades):
        wall = np.array([rim[at - 1], rim[at], floor[at], floor[at - 1]])
        cv2.fillConvexPoly(pixels, wall.astype(np.int32), (np.array(colour) * shade).tolist(), cv2.LINE_AA)
    inside = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    polygons.fill(inside, floor, 255)
    surface = _surface(rng, colour) if rng.random() < 0.3 else Image.new("RGB", under.image.size, colour)
    pixels = np.array(
        Image.composite(surface, Image.fromarray(pixels), Image.fromarray(cv2.blur(inside, (2, 2))))
    )
    for edge in (rim, floor):
        shade = (np.array(colour) * rng.uniform(0.5, 1.4)).tolist()
        cv2.polylines(pixels, [edge.astype(np.int32)], True, shade, int(rng.integers(1, 4)), cv2.LINE_AA)
    hidden = [
        polygons.area(polygons.intersection(each.hull, rim)) / polygons.area(each.hull)
        for each in under.labels
    ]
    labels = [
        replace(each, ignore=True) for each, share in zip(under.labels, hidden, strict=True) if share < 0.99
    ]
    return Background(Image.fromarray(pixels), labels, floor)


def _surface(rng: Rng, colour: Colour | None) -> Image.Image:
    if colour is None and rng.random() < 0.75:
        colour = random_colour(rng, (0, rng.choice([0.1, 0.4, 1])), (0.02, rng.choice([0.3, 1, 1])))
    side = round(SIDE_PX * rng.uniform(0.4, 1))
    if colour and rng.random() < 0.3:
        surface = _embossed(side, colour, rng)
    else:
        kinds = ["plain", "plain", "paper", "paper", "lined", *(each for each in SURFACES if each != "tray")]
        surface = draw_surface(str(rng.choice(kinds)), (side, side), rng, colour)
    return surface.resize((SIDE_PX, SIDE_PX), Image.Resampling.BILINEAR)


def _embossed(side: int, colour: Colour, rng: Rng) -> Image.Image:
    """Foam, leather or a conveyor belt, with glints on its relief."""
    size, cell_px = (side, side), rng.uniform(1.5, 6)
    relief = noise(size, cell_px, rng, rng.uniform(1, 2))
    if rng.random() < 0.4:
        x, y = grid(size)
        relief = 0.4 * relief + 1.5 * np.sin(x * 2.5 / cell_px) * np.sin(
            y * 2.5 / cell_px + rng.integers(2) * x
        )
    sheen = np.clip(1 + 0.5 * noise(size, side / 2, rng), 0, 2)
    rgb = np.array(colour, np.float32) * (1 + rng.uniform(0.03, 0.35) * relief)[..., None]
    glints = np.clip((relief - rng.uniform(0.6, 2.2)) * sheen, 0, 1) * rng.uniform(0, 0.6)
    return Image.fromarray(to_bytes(tint(rgb, (255, 255, 255), glints)))


def _draw_mark(pen: ImageDraw.ImageDraw, rng: Rng) -> None:
    """Part of the surface: a pencilled frame, a ruler, a scribble or dust."""
    colour = random_colour(rng, (0, rng.random()), (0, 1))
    x, y = rng.uniform(0, 2 * SIDE_PX, 2)
    size, kind = 20 * 5 ** rng.random(), rng.integers(4)
    if kind == 0:
        insets = rng.uniform(0.02, 0.2, 4) * 2 * SIDE_PX
        pen.rectangle([*insets[:2], *(2 * SIDE_PX - insets[2:])], None, colour, int(rng.integers(1, 4)))
    elif kind == 1:
        pen.line([0, y, 2 * SIDE_PX, y], colour, 2)
        for tick, left in enumerate(np.arange(0, 2 * SIDE_PX, size / 4)):
            pen.line([left, y, left, y + size / (4 if tick % 5 else 2)], colour, 2)
    elif kind == 2:
        path = np.cumsum(np.cumsum(rng.normal(0, size / 12, (30, 2)), axis=0), axis=0) + np.array([x, y])
        pen.line(path.ravel().tolist(), colour, int(rng.integers(1, 4)), "curve")
    else:
        for spot in rng.uniform(0, 2 * SIDE_PX, (30, 2)).tolist():
            pen.circle(spot, rng.uniform(0.5, 2), colour)


def _draw_equipment(pen: ImageDraw.ImageDraw, rng: Rng) -> None:
    colour = random_colour(rng, (0, rng.random() ** 2), (0, rng.choice([0.3, 1])))
    x, y = rng.permutation([rng.uniform(0, 2 * SIDE_PX), rng.choice([0, 2 * SIDE_PX]) + rng.normal(0, 50)])
    size, kind = 25 * 3 ** rng.random(), rng.integers(4)
    if kind < 2:
        legend, pitch = random_colour(rng, (0, 0.1), (0, 1)), rng.uniform(1.1, 1.4) * size
        x, y = x - 3 * pitch, y - 3 * pitch
        casing = random_colour(rng, (0, 0.1), (0, rng.choice([0.1, 0.8])))
        pen.rectangle([x - size / 2, y - size / 2, x + 6.3 * pitch, y + 6.3 * pitch], casing)
        for row, column in np.ndindex(6, 6):
            left, top = x + pitch * column, y + pitch * row
            pen.rounded_rectangle([left, top, left + size, top + size], size / 8, colour)
            pen.text(
                (left + size / 4, top + size / 5), chr(rng.integers(43, 91)), legend, font_size=size // 2
            )
    elif kind == 2:
        pen.regular_polygon((x, y, 4 * size), int(rng.choice([4, 40])), rng.uniform(0, 90), colour)
    else:
        path = np.cumsum(np.cumsum(rng.normal(0, size / 8, (30, 2)), axis=0), axis=0) + np.array([x, y])
        pen.line(path.ravel().tolist(), colour, int(rng.integers(5, 20)), "curve")

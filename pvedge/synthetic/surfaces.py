"""What the tablets lie on."""

import math
import string
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pvedge.errors import PvedgeError
from pvedge.synthetic.fields import Colour, Field, Rng, Size, grid, noise, random_colour, tint, to_bytes

_DRAWN_PX = 1024  # Larger surfaces are enlarged: their detail is out of focus anyway, and this is quick.


def draw_surface(kind: str, size: Size, rng: Rng, colour: Colour | None = None) -> Image.Image:
    """One of `SURFACES`, in its usual colour unless another is given."""
    if kind not in _SURFACES:
        raise PvedgeError(f"cannot draw a surface of {kind!r}: choose from {', '.join(SURFACES)}")
    usual_colour, texture = _SURFACES[kind]
    shrink = min(1.0, _DRAWN_PX / max(size))
    drawn = (math.ceil(size[0] * shrink), math.ceil(size[1] * shrink))
    rgb = texture(drawn, np.array(colour or usual_colour, np.float32), rng)
    return Image.fromarray(to_bytes(rgb)).resize(size, Image.Resampling.BILINEAR)


def _plain(size: Size, colour: Field, rng: Rng) -> Field:
    return np.broadcast_to(colour, (size[1], size[0], 3))


def _paper(size: Size, colour: Field, rng: Rng) -> Field:
    return colour * (1 + 0.008 * noise(size, 1.5, rng) + 0.005 * noise(size, 40, rng))[..., None]


def _across(size: Size, angle: float) -> Field:
    x, y = grid(size)
    return x * math.sin(angle) + y * math.cos(angle)


def _lined(size: Size, colour: Field, rng: Rng) -> Field:
    rgb, angle, pitch = _paper(size, colour, rng), rng.uniform(0, np.pi), rng.uniform(10, 50)
    ink, weight = random_colour(rng, (0, 0.5), (0.3, 0.8)), rng.uniform(0.8, 1.6)
    for quarter in range(rng.integers(1, 3)):
        off_line = np.abs(_across(size, angle + quarter * np.pi / 2) % pitch - pitch / 2)
        rgb = tint(rgb, ink, 0.7 * np.clip(weight - off_line, 0, 1))
    return rgb


def _wood(size: Size, colour: Field, rng: Rng) -> Field:
    rings = np.sin(_across(size, rng.normal(0, 0.1)) / rng.uniform(2, 9) + 3 * noise(size, 70, rng, 5))
    grain = rng.uniform(0.03, 0.12) * rings + 0.05 * noise(size, 2, rng, 20) + 0.05 * noise(size, 30, rng, 9)
    rgb: Field = colour * (1 + grain[..., None] * np.array([0.9, 1.05, 1.2], np.float32))
    return rgb


def _cloth(size: Size, colour: Field, rng: Rng) -> Field:
    angle, pitch = rng.uniform(0, np.pi), rng.uniform(0.5, 1.6)
    weave = np.sin(_across(size, angle) / pitch) * np.sin(_across(size, angle + np.pi / 2) / pitch)
    shade = rng.uniform(0.03, 0.18) * weave + 0.06 * noise(size, 1.5, rng) + 0.04 * noise(size, 60, rng, 3)
    rgb: Field = colour * (1 + shade)[..., None]
    return rgb


def _steel(size: Size, colour: Field, rng: Rng) -> Field:
    sheen = 0.12 * np.sin(_across(size, rng.uniform(0, np.pi)) / rng.uniform(40, 200) + rng.uniform(0, 7))
    rgb: Field = colour * (1 + sheen + 0.035 * noise(size, 1, rng, 60))[..., None]
    return rgb


def _stone(size: Size, colour: Field, rng: Rng) -> Field:
    flecks, clouds = noise(size, rng.uniform(1.2, 4), rng), noise(size, rng.uniform(15, 70), rng)
    veins = np.exp(-np.square(8 * clouds + flecks)) * rng.uniform(-0.1, 0.2)
    shade = rng.uniform(0.02, 0.12) * flecks - 0.5 * np.maximum(flecks - 1.6, 0) + 0.05 * clouds - veins
    rgb: Field = colour * (1 + shade)[..., None]
    return rgb


def _tray(size: Size, colour: Field, rng: Rng) -> Field:
    """A rounded tray with a rim, which leaves the middle 85% of the frame free."""
    x, y = grid(size)
    corner, rim = rng.uniform(0.05, 0.15) * min(size), 0.012 * min(size)
    beyond = [np.maximum(np.abs(v) - 0.47 * side + corner, 0) for v, side in zip((x, y), size, strict=True)]
    outside = (np.hypot(beyond[0], beyond[1]) - corner) / rim
    shade = 1 + 0.25 * np.exp(-np.square(outside)) - 0.25 * np.exp(-np.square(outside + 1.6))
    table = random_colour(rng, (0, 0.3), (0.2, 0.7))
    return tint(_paper(size, colour, rng) * shade[..., None], table, np.clip((outside - 1) * rim, 0, 1))


def _print(size: Size, colour: Field, rng: Rng) -> Field:
    """A leaflet or a label."""
    page = Image.new("L", size)
    pen = ImageDraw.Draw(page)
    for _ in range(rng.integers(3, 9)):
        words = "".join(rng.choice(list(string.ascii_letters + string.digits + "oO0.     "), 18))
        font = ImageFont.load_default(8 * 6 ** rng.random())
        x, y = rng.uniform(-0.2, 0.9, 2) * size
        pen.text((x, y), words, fill=255, font=font, stroke_width=int(rng.integers(2)))
    ink = np.asarray(page.rotate(rng.normal(0, 25), Image.Resampling.BILINEAR), np.float32) / 255
    return tint(_paper(size, colour, rng), random_colour(rng, (0, 0.9), (0, 0.6)), ink)


_SURFACES: dict[str, tuple[Colour, Callable[[Size, Field, Rng], Field]]] = {
    "plain": ((118, 118, 118), _plain),
    "paper": ((226, 225, 220), _paper),
    "lined": ((228, 227, 222), _lined),
    "wood": ((160, 114, 72), _wood),
    "cloth": ((58, 66, 88), _cloth),
    "steel": ((150, 153, 158), _steel),
    "stone": ((168, 162, 152), _stone),
    "tray": ((52, 104, 160), _tray),
    "print": ((228, 226, 220), _print),
}
SURFACES = tuple(_SURFACES)

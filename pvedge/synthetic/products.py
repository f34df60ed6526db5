"""Made-up products, and single tablets of them."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pvedge.synthetic.fields import (
    Colour,
    Field,
    Rng,
    Size,
    blur,
    coverage,
    grid,
    noise,
    random_colour,
    tint,
    to_bytes,
)
from pvedge.synthetic.sprites import Sprite

_CORNERS = {"triangle": 3, "square": 4, "diamond": 4, "pentagon": 5, "hexagon": 6, "octagon": 8}
_ASPECTS = {
    "oval": (1.3, 2.2),
    "caplet": (1.8, 3.2),
    "capsule": (2.3, 3.2),
    "softgel": (1.2, 3.0),
    "diamond": (1.2, 1.6),
}
SHAPES = ("round", "oval", "caplet", "capsule", "softgel", *_CORNERS)


@dataclass(frozen=True)
class Product:
    """What every tablet of one product has in common."""

    shape: str = "round"
    colour: Colour = (232, 230, 224)
    aspect: float = 1.0
    cap_colour: Colour | None = None
    imprint: str = ""
    """On the front: pressed in, or printed when there is an `ink`."""
    ink: Colour | None = None
    scored: bool = False
    """A score line on the back."""
    gloss: float = 0.1
    grain: float = 0.012

    @classmethod
    def random(cls, rng: Rng) -> "Product":
        shape = str(rng.choice(SHAPES if rng.random() < 0.3 else SHAPES[:5]))
        shell = shape in ("capsule", "softgel")
        return cls(
            shape,
            random_colour(rng, (0.5, 1), (0.25, 0.95)) if shape == "softgel" else _product_colour(rng),
            rng.uniform(*_ASPECTS.get(shape, (1, 1))),
            cap_colour=_product_colour(rng) if shape == "capsule" else None,
            imprint="".join(rng.choice(list("ABCEGHKLMOPRSTVX0123456789"), rng.integers(0, 5))),
            ink=random_colour(rng, (0, 0.7), (0, 1)) if shell or rng.random() < 0.15 else None,
            scored=not shell and rng.random() < 0.5,
            gloss=rng.uniform(0.4, 1) if shell else rng.uniform(0, 0.6) ** 2,
            grain=0.004 if shell else rng.uniform(0.003, 0.2) ** 2 + 0.005,
        )


PRODUCTS = {
    "round": Product("round", (236, 233, 226), imprint="PV", scored=True),
    "oval": Product("oval", (232, 168, 150), 1.7, imprint="P 20", scored=True, gloss=0.2),
    "caplet": Product("caplet", (238, 208, 110), 2.5, imprint="PV 500", scored=True),
    "capsule": Product(
        "capsule", (236, 228, 205), 2.8, (40, 84, 170), "PV", (30, 30, 30), gloss=0.6, grain=0.004
    ),
    "softgel": Product("softgel", (226, 160, 30), 2.0, gloss=0.9, grain=0.004),
    "hexagon": Product("hexagon", (150, 190, 226), imprint="6"),
}


def draw_tablet(product: Product, rng: Rng, length_px: int = 160, *, back: bool = False) -> Sprite:
    """One good tablet, a little different from every other of its product."""
    size = (length_px, round(length_px / product.aspect))
    radius = _radius(product.shape, size)
    slope_y, slope_x = np.gradient(radius)
    alpha = coverage((1 - radius) / (np.hypot(slope_x, slope_y) + 1e-6))
    rgb = _body(product, np.minimum(radius, 1), rng)
    marks = _marks(product, size, back, rng)
    if product.ink is None or back:
        depth = blur(marks, size[1] / 110)
        rgb *= (1 - 0.16 * depth - size[1] / 260 * np.gradient(depth, axis=0))[..., None]
    else:
        rgb = tint(rgb, product.ink, 0.9 * blur(marks, 0.4))
    return Sprite(
        to_bytes(np.dstack([rgb, 255 * alpha])),
        gloss=product.gloss,
        translucency=0.4 if product.shape == "softgel" else 0.0,
        thickness=0.0 if product.shape in ("capsule", "softgel") else 0.35,
    )


def _product_colour(rng: Rng) -> Colour:
    """White, pastel, strong or nearly black."""
    palettes = [
        ((0, 0.07), (0.85, 0.98)),
        ((0.1, 0.5), (0.7, 1)),
        ((0.5, 1), (0.4, 1)),
        ((0, 0.8), (0.06, 0.3)),
    ]
    return random_colour(rng, *palettes[rng.choice(4, p=[0.35, 0.28, 0.27, 0.1])])


def _radius(shape: str, size: Size) -> Field:
    """0 in the middle of the shape and 1 on its edge."""
    x, y = grid(size)
    half_length, half_width = size[0] / 2 - 1, size[1] / 2 - 1
    radius: Field
    if shape in _CORNERS:
        corners = _CORNERS[shape]
        angles = (np.arange(corners) + (0.5 if shape == "diamond" else 0)) * 2 * np.pi / corners
        sides = [x / half_length * np.sin(angle) + y / half_width * np.cos(angle) for angle in angles]
        power = 0.35 * corners**2
        rounded = (np.maximum(sides, 0) ** power).sum(axis=0) ** (1 / power)
        radius = rounded / min(rounded[[0, -1]].min(), rounded[:, [0, -1]].min()) * 1.01
    elif shape in ("caplet", "capsule") or (shape == "softgel" and size[0] > 2.2 * size[1]):
        # A capsule's body slides into its cap, so it is a little narrower.
        narrowing = 1 + 0.04 * coverage(x) * (shape == "capsule")
        radius = np.hypot(np.maximum(np.abs(x) - half_length + half_width, 0), y * narrowing) / half_width
    else:
        radius = np.hypot(x / half_length, y / half_width)
    return radius.astype(np.float32)


def _body(product: Product, radius: Field, rng: Rng) -> Field:
    height, width = radius.shape
    size = (width, height)
    rgb: Field = np.full((height, width, 3), product.colour, np.float32)
    if product.cap_colour is not None:
        x, _ = grid(size)
        rgb = tint(rgb, product.cap_colour, coverage(-x))
        rgb *= (1 - 0.25 * np.exp(-np.square(x / (0.006 * width))))[..., None]
    if product.shape == "softgel":
        form = (
            1.05 - 0.55 * np.exp(-np.square((radius - 0.85) / 0.2)) + 0.08 * noise(size, height / 4, rng, 3)
        )
    elif product.shape == "capsule":
        form = 1 - 0.25 * radius**4
    else:
        form = 1 - 0.04 * radius**2 - 0.12 * np.clip((radius - 0.86) / 0.14, 0, 1)
    grain = noise(size, height / 70, rng) + 0.4 * noise(size, height / 14, rng)
    return rgb * (form * (rng.normal(1, 0.008) + product.grain * grain))[..., None]


def _marks(product: Product, size: Size, back: bool, rng: Rng) -> Image.Image:
    marks = Image.new("L", size)
    pen = ImageDraw.Draw(marks)
    x, y = np.array(size) / 2 + rng.normal(0, size[1] / 250, 2)
    if back and product.scored:
        pen.line([x, 0.06 * size[1], x, 0.94 * size[1]], fill=255, width=max(1, size[1] // 22))
    elif not back and product.imprint:
        text_width = size[0] * (0.4 if product.cap_colour else 0.8)
        font = ImageFont.load_default(max(4, min(0.42 * size[1], 1.2 * text_width / len(product.imprint))))
        x += 0.22 * size[0] if product.cap_colour else 0
        pen.text((x, y), product.imprint, fill=255, font=font, anchor="mm", stroke_width=size[1] / 140)
    return marks

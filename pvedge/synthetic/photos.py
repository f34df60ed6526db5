"""Whole photos in one call. The same arguments always give the same picture."""

import math
from collections.abc import Mapping

import numpy as np

from pvedge.errors import PvedgeError
from pvedge.synthetic.defects import damage
from pvedge.synthetic.fields import Rng, Size
from pvedge.synthetic.layout import Placement, scatter
from pvedge.synthetic.products import Product, draw_tablet
from pvedge.synthetic.scenes import Light, Scene, compose
from pvedge.synthetic.sprites import Sprite
from pvedge.synthetic.surfaces import draw_surface


def tablet_photo(
    product: Product | Sprite,
    seed: int,
    *,
    defect: str | None = None,
    severity: float = 1.0,
    back: bool = False,
    surface: str = "cloth",
    size: Size = (640, 480),
    length_px: float | None = None,
    angle_deg: float | None = None,
    light: Light | None = None,
) -> Scene:
    """One tablet near the middle, at any angle and 40% of the short side long unless told otherwise."""
    rng = np.random.default_rng(seed)
    length_px = length_px or 0.4 * min(size)
    background, turn_deg = draw_surface(surface, size, rng), rng.uniform(0, 360)
    x, y = np.array(size) / 2 + rng.uniform(-0.2, 0.2, 2) * max(min(size) - length_px, 0)
    sprite = _sprite(product, length_px, back, defect, severity, seed)
    placement = Placement(sprite, length_px, turn_deg if angle_deg is None else angle_deg, x, y)
    return compose(background, [placement], rng, light)


def tray_photo(
    product: Product | Sprite,
    seed: int,
    count: int = 20,
    *,
    defects: Mapping[int, str] | None = None,
    severity: float = 1.0,
    both_faces: bool = False,
    touching: float = 0.0,
    surface: str = "tray",
    size: Size = (1600, 1200),
    length_px: float | None = None,
    light: Light | None = None,
) -> Scene:
    """`count` tablets; `defects` maps a tablet's index to its damage. A share `touching` lie together."""
    rng = np.random.default_rng(seed)
    length_px = length_px or min(0.25 * min(size), 0.48 * math.sqrt(size[0] * size[1] / max(count, 1)))
    loose = []
    for index in range(count):
        back = both_faces and rng.random() < 0.5
        sprite = _sprite(product, length_px, back, (defects or {}).get(index), severity, _seed(rng))
        loose.append(Placement(sprite, length_px, rng.uniform(0, 360)))
    area = (0.08 * size[0], 0.08 * size[1], 0.92 * size[0], 0.92 * size[1])
    placed = scatter(loose, area, rng, touching=touching, gap_px=0 if touching else 0.15 * length_px)
    if len(placed) < count:
        raise PvedgeError(f"only {len(placed)} of {count} tablets fit: draw them smaller or the photo larger")
    return compose(draw_surface(surface, size, rng), placed, rng, light)


def _seed(rng: Rng) -> int:
    return int(rng.integers(2**32))


def _sprite(
    product: Product | Sprite, length_px: float, back: bool, defect: str | None, severity: float, seed: int
) -> Sprite:
    """Drawn from its own seed, so that a defect changes nothing else in the photo."""
    rng = np.random.default_rng([seed, 1])
    if isinstance(product, Product):
        product = draw_tablet(product, rng, max(64, round(length_px)), back=back)
    return damage(product, defect, rng, severity) if defect else product

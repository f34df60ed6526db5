"""Rendering sprites on a surface, with ground truth. The same arguments always give the same picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from pvedge.errors import PvedgeError
from pvedge.synthetic.defects import damage
from pvedge.synthetic.fields import Bytes, Field, Rng, Size, blur, noise, to_bytes
from pvedge.synthetic.products import Product, draw_tablet
from pvedge.synthetic.sprites import Placement, Sprite, scatter
from pvedge.synthetic.surfaces import draw_surface


@dataclass(frozen=True)
class Light:
    """The lamp and the camera. Lengths are shares of a tablet's width; the rest run from 0 to about 1."""

    direction_deg: float = 55.0
    """Where the shadows fall."""
    shadow: float = 0.35
    shadow_length: float = 0.1
    shadow_softness: float = 0.08
    relief: float = 0.12
    glare: float = 0.5
    tilt: float = 0.0
    """How much of each side wall shows, below the tablet."""
    unevenness: float = 0.04
    noise_levels: float = 1.5


@dataclass(frozen=True, eq=False)
class DrawnTablet:
    """The ground truth of one tablet. Masks cover the tile whose top left corner is `origin`."""

    placement: Placement
    origin: tuple[int, int]
    mask: Bytes
    """The silhouette, including what a chip took, a neighbour hides or the frame cuts off."""
    defect_mask: Bytes | None

    @property
    def defect(self) -> str | None:
        return self.placement.sprite.defect

    @property
    def fragment(self) -> bool:
        return self.placement.sprite.fragment

    @property
    def box(self) -> tuple[int, int, int, int]:
        rows, columns = np.nonzero(self.mask > self.mask.max() // 2)
        x, y = self.origin
        return (
            x + int(columns.min()),
            y + int(rows.min()),
            x + int(columns.max()) + 1,
            y + int(rows.max()) + 1,
        )


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture and its tablets, in the order in which they were given."""

    image: Image.Image
    tablets: tuple[DrawnTablet, ...]

    @property
    def pixels(self) -> Bytes:
        return np.array(self.image)


@dataclass(frozen=True)
class _Tile:
    truth: DrawnTablet
    face: Image.Image
    body: Image.Image
    """The face with the side wall under it."""
    width_px: float


def compose(
    surface: Image.Image, placements: Sequence[Placement], rng: Rng, light: Light | None = None
) -> Scene:
    """Photograph `placements` on `surface`. Later ones lie on top."""
    light = light or Light()
    image = surface.convert("RGB")
    tiles = [_tile(placement, light) for placement in placements]
    for tile in tiles:
        _cast_shadow(image, tile, light)
    for tile in tiles:
        _paint_tablet(image, tile, light)
    return Scene(_expose(image, light, rng), tuple(tile.truth for tile in tiles))


def _warp(layer: Bytes, placement: Placement, origin: Field, size: Field) -> Image.Image:
    """One of a sprite's layers, as it lies in the tile at `origin`."""
    source = Image.fromarray(layer)
    full = np.array(source.size)
    shrink = 1.3 * placement.length_px / placement.sprite.length_px
    if shrink < 1:
        width, height = np.ceil(full * shrink).astype(int).tolist()
        source = source.resize((width, height), Image.Resampling.HAMMING)
    # Pillow cuts hard at the source's edge; a clear border keeps the tablet's edge smooth there.
    zoom = source.size / full
    source = source.crop((-2, -2, source.width + 2, source.height + 2))
    inverse = np.linalg.inv(placement.matrix) * zoom[:, None]
    shift = inverse @ (origin - (placement.x, placement.y)) + full * zoom / 2 + 2
    affine = np.column_stack([inverse, shift]).ravel().tolist()
    return source.transform(
        (int(size[0]), int(size[1])), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR
    )


def _tile(placement: Placement, light: Light) -> _Tile:
    sprite, hull = placement.sprite, placement.hull
    width_px = float(np.ptp(sprite.hull, axis=0).min()) * placement.length_px / sprite.length_px
    wall_px = round(light.tilt * sprite.thickness * width_px)
    origin = np.floor(hull.min(axis=0)) - 2
    size = np.ceil(hull.max(axis=0)) + np.array([2, 2 + wall_px]) - origin
    face = _warp(sprite.rgba, placement, origin, size)
    body = _extrude(face.getchannel("A"), wall_px)
    whole = (
        body
        if sprite.intact_alpha is None
        else _extrude(_warp(sprite.intact_alpha, placement, origin, size), wall_px)
    )
    defect = (
        None if sprite.defect_mask is None else np.asarray(_warp(sprite.defect_mask, placement, origin, size))
    )
    return _Tile(
        DrawnTablet(placement, (int(origin[0]), int(origin[1])), np.asarray(whole), defect),
        face,
        body,
        width_px,
    )


def _extrude(alpha: Image.Image, wall_px: int) -> Image.Image:
    done = 0
    while done < wall_px:
        step = min(done + 1, wall_px - done)
        alpha = ImageChops.lighter(alpha, ImageChops.offset(alpha, 0, step))
        done += step
    return alpha


def _cast_shadow(image: Image.Image, tile: _Tile, light: Light) -> None:
    """The lamp's shadow, and the darker line where the tablet meets the surface."""
    angle, sprite = math.radians(light.direction_deg), tile.truth.placement.sprite
    red, green, blue = (
        (sprite.rgba[len(sprite.rgba) // 2].mean(axis=0)[:3] * sprite.translucency).astype(int).tolist()
    )
    for length, softness in (
        (light.shadow_length, light.shadow_softness),
        (0.3 * light.shadow_length, 0.035),
    ):
        pad = math.ceil(2.5 * softness * tile.width_px) + 1
        padded = tile.body.crop((-pad, -pad, tile.body.width + pad, tile.body.height + pad))
        shade = Image.fromarray(to_bytes(blur(padded, softness * tile.width_px) * (180 * light.shadow)))
        x = tile.truth.origin[0] - pad + round(length * tile.width_px * math.cos(angle))
        y = tile.truth.origin[1] - pad + round(length * tile.width_px * math.sin(angle))
        image.paste((red, green, blue), (x, y, x + shade.width, y + shade.height), shade)


def _paint_tablet(image: Image.Image, tile: _Tile, light: Light) -> None:
    sprite, rgba = tile.truth.placement.sprite, np.asarray(tile.face, np.float32)
    rgb, alpha = rgba[..., :3], rgba[..., 3:] / 255
    pad = math.ceil(0.4 * tile.width_px)
    padded = tile.face.getchannel("A").crop((-pad, -pad, tile.face.width + pad, tile.face.height + pad))
    # The blurred silhouette stands in for the height of a domed face.
    dome = blur(padded, 0.22 * tile.width_px)[pad:-pad, pad:-pad]
    slope_y, slope_x = (
        _smooth(slope, tile.width_px / 40) * (0.55 * tile.width_px) for slope in np.gradient(dome)
    )
    cos, sin = math.cos(math.radians(light.direction_deg)), math.sin(math.radians(light.direction_deg))
    lit = rgb * (1 + light.relief * (slope_x * cos + slope_y * sin))[..., None]
    highlight = np.exp(
        -(np.square(slope_x - 0.4 * cos) + np.square(slope_y - 0.4 * sin)) * (6 + 14 * sprite.gloss)
    )
    lit += (255 - lit) * np.minimum(1.6 * light.glare * sprite.gloss * highlight, 1)[..., None]
    if light.tilt:
        wall = (rgb * alpha).sum(axis=(0, 1)) / alpha.sum() * (0.85 - light.relief * (0.4 + 0.6 * sin))
        lit = wall + (lit - wall) * alpha
    opacity = np.asarray(tile.body) * (1 - sprite.translucency * dome * (1 - highlight))
    image.paste(Image.fromarray(to_bytes(lit)), tile.truth.origin, Image.fromarray(to_bytes(opacity)))


def _smooth(field: Field, cell_px: float) -> Field:
    """Take the steps of an 8-bit height out of its slope."""
    if cell_px < 2:
        return field
    image = Image.fromarray(field)
    return np.asarray(image.reduce(round(cell_px)).resize(image.size, Image.Resampling.BILINEAR))


def _expose(image: Image.Image, light: Light, rng: Rng) -> Image.Image:
    """Uneven light, the lens's softness and the sensor's noise, all in 8 bits so that 12 MP is quick."""
    falloff = Image.fromarray(
        to_bytes(255 * (1 - light.unevenness * np.abs(1 + noise((32, 32), 16, rng)) / 2))
    )
    image = ImageChops.multiply(image, falloff.resize(image.size, Image.Resampling.BILINEAR).convert("RGB"))
    image = image.filter(ImageFilter.BoxBlur(0.15))
    grain = to_bytes(
        128 + light.noise_levels * rng.standard_normal((min(image.height, 509), min(image.width, 509)))
    )
    tiled = np.pad(grain, ((0, image.height - grain.shape[0]), (0, image.width - grain.shape[1])), "wrap")
    return ImageChops.add(image, Image.fromarray(tiled).convert("RGB"), offset=-128)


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
    background, random_deg = draw_surface(surface, size, rng), rng.uniform(0, 360)
    x, y = np.array(size) / 2 + rng.uniform(-0.2, 0.2, 2) * max(min(size) - length_px, 0)
    sprite = _sprite(product, length_px, back, defect, severity, seed)
    placement = Placement(sprite, length_px, random_deg if angle_deg is None else angle_deg, x, y)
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
    """`count` tablets; `defects` maps a tablet's index to its damage. A share `touching` touch another."""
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

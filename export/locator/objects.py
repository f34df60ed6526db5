"""What lies in training scenes: tablets, things of any other shape, and how lamps show them."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from pvedge import synthetic
from pvedge.synthetic import Product, Sprite
from pvedge.synthetic.fields import Bytes, Field, Rng, Size, grid, noise, random_colour, tint, to_bytes

ODD_SHAPE = "odd shape"
"""In place of a defect: nobody could say whether such a thing is a broken piece."""

_LENGTH_PX = 160


def reference_tablet(faces: list[Sprite], rng: Rng) -> list[Sprite]:
    """The faces of an NLM product in another colour and finish."""
    # The reference pictures are dim: their white tablets are about level 170.
    gain = (rng.uniform(0.95, 1.5) * rng.normal(1, 0.025, 3)).astype(np.float32)
    order = rng.permutation(3) if rng.random() < 0.25 else np.arange(3)
    gloss = rng.random() ** 2
    return [
        Sprite(np.dstack([to_bytes(face.rgba[..., order] * gain), face.rgba[..., 3]]), gloss, thickness=0.4)
        for face in faces
    ]


def drawn_tablet(rng: Rng) -> Sprite:
    product = Product.random(rng)
    if rng.random() < 0.4:
        product = replace(product, shape="capsule", aspect=rng.uniform(2.2, 3.3), gloss=rng.random())
    elif rng.random() < 0.35:
        colour = random_colour(rng, (0.6, 1), (0.3, 0.95))
        product = Product("softgel", colour, rng.uniform(1.1, 3), gloss=rng.uniform(0.6, 1))
    sprite = synthetic.draw_tablet(product, rng, _LENGTH_PX, back=rng.random() < 0.4)
    return _with_reflections(sprite, rng) if product.gloss > 0.4 and rng.random() < 0.7 else sprite


def drawn_thing(rng: Rng, *, thin: bool = False) -> Sprite:
    """Something that is no tablet: a lump, a slab, an arc, a ring, a rod, or a perforated piece."""
    solid = (_rod if thin else _SHAPES[rng.integers(len(_SHAPES))])(rng)
    if rng.random() < 0.2 and min(solid.shape) > _LENGTH_PX / 2:
        solid = solid & ~_holes(solid.shape[::-1], rng)
    x, y, width, height = cv2.boundingRect(solid.astype(np.uint8))
    if solid.sum() < 200:
        return drawn_thing(rng)
    alpha = cv2.GaussianBlur(np.pad(solid[y : y + height, x : x + width], 2).astype(np.float32), (0, 0), 0.8)
    alpha = np.ascontiguousarray(alpha.T) if height > width else alpha
    rgba = np.dstack([_texture((alpha.shape[1], alpha.shape[0]), rng), 255 * np.clip(2 * alpha - 0.5, 0, 1)])
    sprite = Sprite(to_bytes(rgba), rng.random() ** 3, thickness=0.3 * rng.random(), defect=ODD_SHAPE)
    return _shaded(sprite, 1, rng.uniform(0.45, 1.1), rng.uniform(0.1, 1), 1)


def two_toned(faces: list[Sprite], rng: Rng) -> list[Sprite]:
    """A long object with one end of another colour. It is still one object, as a capsule is."""
    if faces[0].rgba.shape[1] < 1.9 * len(faces[0].rgba) or faces[0].rgba[..., 3].mean() < 180:
        return faces
    colours = [np.array(random_colour(rng, (0, rng.choice([0.1, 1, 1])), (0.05, 1))) for _ in range(2)]
    seam = rng.uniform(0.42, 0.58)

    def recolour(face: Sprite) -> Sprite:
        ends = np.split(face.rgba, [round(seam * face.rgba.shape[1])], axis=1)
        return replace(
            face,
            rgba=np.hstack(
                [tinted(Sprite(end), colour).rgba for end, colour in zip(ends, colours, strict=True)]
            ),
        )

    return list(map(recolour, faces))


def speckled(sprite: Sprite, rng: Rng) -> Sprite:
    """With flat spots, which are no objects of their own."""
    size = sprite.rgba.shape[1], sprite.rgba.shape[0]
    cell_px = size[1] / rng.uniform(6, 35)
    spots = noise(size, cell_px, rng) + 0.3 * noise(size, cell_px / 2, rng) - rng.uniform(1.2, 2.2)
    colour = random_colour(rng, (0, 1), (0.1, 0.9))
    return _with_rgb(sprite, tint(sprite.rgba[..., :3].astype(np.float32), colour, np.clip(3 * spots, 0, 1)))


def machine_vision_light(rng: Rng) -> tuple[Callable[[Sprite], Sprite], int]:
    """How objects look under a ring light, in a dark field or backlit; and the surface's level."""
    width, hardness, flatness = rng.uniform(0.04, 0.35), rng.choice([1, 2, 12]), rng.random() ** 0.5
    face, rim, surface = (
        (rng.uniform(0.15, 0.7), rng.uniform(0.4, 1.4), rng.uniform(0, 25)),
        (rng.uniform(0.8, 1.5), rng.uniform(0.2, 0.7), rng.uniform(0, 60)),
        (rng.uniform(0.05, 0.25), rng.uniform(0.6, 1.4), rng.uniform(0, 25)),
        (rng.uniform(0, 0.15), rng.uniform(0, 0.2), rng.uniform(170, 255)),
        (rng.uniform(0.3, 1.1), rng.uniform(0, 0.3), rng.uniform(170, 255)),
    )[rng.integers(5)]

    def light(sprite: Sprite) -> Sprite:
        rgb = tint(sprite.rgba[..., :3].astype(np.float32), (190, 190, 190), np.array(flatness))
        return replace(_shaded(_with_rgb(sprite, rgb), face, rim, width, hardness), gloss=0, translucency=0)

    return light, round(surface)


def tinted(sprite: Sprite, colour: Field) -> Sprite:
    """With `colour` as its median, for white on white."""
    body = np.median(sprite.rgba[::4, ::4][sprite.rgba[::4, ::4, 3] > 100][:, :3], axis=0)
    return _with_rgb(sprite, sprite.rgba[..., :3] * ((colour + 1) / (body + 1)).astype(np.float32))


def _with_rgb(sprite: Sprite, rgb: Field) -> Sprite:
    return replace(sprite, rgba=np.dstack([to_bytes(rgb), sprite.rgba[..., 3]]))


def _shaded(sprite: Sprite, face: float, rim: float, width: float, hardness: float) -> Sprite:
    """One gain on the face, and another on a rim that is `width` of the way to the middle."""
    solid = np.pad(sprite.rgba[..., 3] > 127, 1).astype(np.uint8)
    depth: Field = cv2.distanceTransform(solid, cv2.DIST_L2, 5)[1:-1, 1:-1]
    on_rim = np.clip((1 - depth / (width * depth.max() + 1e-3)) * hardness, 0, 1) ** 2
    return _with_rgb(sprite, sprite.rgba[..., :3] * (face + (rim - face) * on_rim)[..., None])


def _with_reflections(sprite: Sprite, rng: Rng) -> Sprite:
    """The glints and dark streaks of a glossy shell."""
    size = sprite.rgba.shape[1], sprite.rgba.shape[0]
    rgb: Field = sprite.rgba[..., :3].astype(np.float32)
    for colour, least in (((10, 10, 5), 0.6), ((255, 255, 255), 1.3)):
        streaks = noise(size, size[1] / rng.uniform(3, 8), rng, rng.uniform(1, 8)) - least
        rgb = tint(rgb, colour, np.clip(streaks * rng.uniform(1, 5), 0, rng.uniform(0.4, 1)))
    return _with_rgb(sprite, rgb)


def _texture(size: Size, rng: Rng) -> Field:
    colour = random_colour(rng, (0, rng.choice([0.1, 0.6, 1])), (0.15, 1))
    rgb: Field = np.full((size[1], size[0], 3), colour, np.float32)
    for _ in range(rng.integers(3)):
        patches = noise(size, rng.uniform(15, 90), rng, rng.uniform(0.5, 3)) + 0.2 * noise(size, 5, rng)
        other = np.array(colour) * rng.uniform(0.4, 1.5) + rng.normal(0, 30 * rng.random(), 3)
        rgb = tint(rgb, other, np.clip(patches * 8 ** rng.random() - 0.5, 0, 1))
    grain = noise(size, rng.uniform(1, 6), rng, 10 ** rng.random()) * 0.15 * rng.random() ** 2
    return np.asarray(rgb * (1 + grain)[..., None])


def _unit_grid(aspect: float) -> tuple[Field, Field]:
    """From -1 to 1 along both sides."""
    size = (_LENGTH_PX, max(round(_LENGTH_PX / aspect), 5))
    x, y = grid(size)
    return 2 * x / size[0], 2 * y / size[1]


def _lump(rng: Rng) -> Bytes:
    x, y = _unit_grid(2 ** rng.random())
    size = (x.size, y.size)
    bumps = rng.uniform(0.02, 0.15) * noise(size, 60, rng) + 0.03 * rng.random() * noise(size, 12, rng)
    return np.asarray(np.hypot(x, y) + bumps < 0.8)


def _slab(rng: Rng) -> Bytes:
    x, y = _unit_grid(3 ** rng.random())
    power = 3 * 20 ** rng.random()
    return np.asarray(np.abs(x) ** power + np.abs(y) ** power < 1)


def _arc(rng: Rng) -> Bytes:
    """A bent tube with round or cut ends, or a whole ring."""
    x, y = _unit_grid(1)
    half_width, half_angle = rng.uniform(0.15, 0.42), min(rng.uniform(0.9, 3.6), np.pi)
    radius = 1 - half_width
    tube = (np.abs(np.hypot(x, y) - radius) < half_width) & (np.abs(np.arctan2(x, y)) <= half_angle)
    ends = np.hypot(np.abs(x) - radius * np.sin(half_angle), y - radius * np.cos(half_angle)) < half_width
    return np.asarray(tube | (ends & (rng.random() < 0.6)))


def _rod(rng: Rng) -> Bytes:
    x, y = _unit_grid(rng.uniform(4, 28))
    head = np.where(x > rng.uniform(0, 1.5), 1, rng.uniform(0.5, 1))
    return np.asarray(np.abs(y) < head * np.clip((x + 1) * rng.uniform(3, 60), 0, 1))


def _holes(size: tuple[int, ...], rng: Rng) -> Bytes:
    """Openings around the middle, or anywhere."""
    x, y = grid((size[0], size[1]))
    radius, count = np.hypot(2 * x / size[0], 2 * y / size[1]), rng.integers(2, 10)
    if rng.random() < 0.5:
        openings = np.sin(count * np.arctan2(x, y)) > rng.uniform(-0.6, 0.4)
        return np.asarray(openings & (radius > rng.uniform(0.1, 0.35)) & (radius < rng.uniform(0.5, 0.75)))
    return np.asarray((noise((size[0], size[1]), rng.uniform(12, 40), rng) > 0.4) & (radius < 0.68))


_SHAPES = (_lump, _lump, _slab, _slab, _slab, _arc, _arc, _rod, _rod)

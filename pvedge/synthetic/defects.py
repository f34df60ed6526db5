"""Synthetic defects: marks and breaks on a sprite, and marks on a tablet in a real picture."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pvedge.errors import PvedgeError
from pvedge.synthetic.fields import Bytes, Field, Rng, Size, blur, coverage, grid, noise, tint, to_bytes
from pvedge.synthetic.sprites import Sprite

_MIN_TABLET_PIXELS = 16
_DARK_LEVEL = 70


def damage(sprite: Sprite, kind: str, rng: Rng, severity: float = 1.0) -> Sprite:
    """`sprite` with one of `DEFECTS`, or as a "half" or a "crumb". `severity` scales a defect's size."""
    if kind == "half":
        return split(sprite, rng)[0]
    if kind == "crumb":
        return crumb(sprite, rng)
    if kind not in _MARKS:
        raise PvedgeError(f"cannot draw a {kind!r}: choose from {', '.join(DEFECTS)}, half, crumb")
    return replace(_MARKS[kind](sprite, rng, severity), defect=kind)


def split(sprite: Sprite, rng: Rng, offset: float = 0.0) -> tuple[Sprite, Sprite]:
    """The left and right pieces of a tablet broken across, `offset` of its length from the middle."""
    side = _break_line(sprite, rng.normal(0, 0.2), rng) - offset * sprite.length_px
    return _piece(sprite, -side, rng), _piece(sprite, side, rng)


def crumb(sprite: Sprite, rng: Rng, share: float = 0.35) -> Sprite:
    """An angular piece about `share` of the tablet's width across."""
    corners = int(rng.integers(3, 6))
    angles = (np.arange(corners) + rng.uniform(-0.2, 0.2, corners)) * 2 * np.pi / corners + rng.uniform(0, 7)
    spot, reach = _spot(sprite, rng, 0.8), 0.4 * share * _width(sprite)
    sides = [
        reach * rng.uniform(0.7, 1.2)
        + spot @ (math.cos(angle), math.sin(angle))
        - _break_line(sprite, angle, rng, share)
        for angle in angles
    ]
    return _piece(sprite, np.min(sides, axis=0), rng)


def _size(sprite: Sprite) -> Size:
    return sprite.rgba.shape[1], sprite.rgba.shape[0]


def _width(sprite: Sprite) -> int:
    return min(_size(sprite))


def _spot(sprite: Sprite, rng: Rng, reach: float) -> Field:
    """A point on the tablet, at most `reach` of the way from its middle to its edge."""
    middle = sprite.hull.mean(axis=0)
    spot: Field = middle + (rng.choice(sprite.hull) - middle) * reach * math.sqrt(rng.random())
    return spot


def _distance(sprite: Sprite, spot: Field, ragged_px: float, rng: Rng) -> Field:
    x, y = grid(_size(sprite))
    distance: Field = np.hypot(x - spot[0], y - spot[1])
    return distance + ragged_px * noise(_size(sprite), 6 * ragged_px, rng)


def _break_line(sprite: Sprite, angle: float, rng: Rng, scale: float = 1.0) -> Field:
    """Signed distance from a ragged line through the middle."""
    size, width = _size(sprite), _width(sprite) * scale
    x, y = grid(size)
    ragged = noise(size, width / 4, rng) + 0.35 * noise(size, width / 14, rng)
    return x * math.cos(angle) + y * math.sin(angle) + 0.035 * width * rng.random() * ragged


def _core(sprite: Sprite, rng: Rng) -> Field:
    """The rough, pale inside of the tablet."""
    body = np.median(sprite.rgba[::4, ::4][sprite.rgba[::4, ::4, 3] > 0][:, :3], axis=0)
    colour = body + (np.array([236, 232, 222]) - body) * rng.uniform(0.2, 0.9)
    rough = rng.uniform(0.78, 0.95) + 0.07 * noise(_size(sprite), _width(sprite) / 30, rng)
    core: Field = (colour * rough[..., None]).astype(np.float32)
    return core


def _painted(sprite: Sprite, paint: Field, share: Field, kept: Field | float = 1.0) -> Sprite:
    rgba = sprite.rgba.astype(np.float32)
    painted = np.dstack([tint(rgba[..., :3], paint, share), rgba[..., 3] * kept])
    return replace(sprite, rgba=to_bytes(painted), defect_mask=to_bytes(rgba[..., 3] * (share > 0.15)))


def _piece(sprite: Sprite, inside_px: Field, rng: Rng) -> Sprite:
    face_px = max(0.0, rng.uniform(-0.03, 0.1)) * _width(sprite)
    piece = _painted(sprite, _core(sprite, rng), coverage(face_px - inside_px - 1), coverage(inside_px))
    return replace(piece, defect="broken", defect_mask=piece.rgba[..., 3], intact_alpha=None, fragment=True)


def _chip(sprite: Sprite, rng: Rng, severity: float) -> Sprite:
    reach = rng.uniform(0.16, 0.24) * severity * _width(sprite)
    distance = _distance(sprite, rng.choice(sprite.hull), reach / 9, rng)
    kept = coverage(distance - rng.uniform(0.4, 0.7) * reach)
    chipped = _painted(sprite, _core(sprite, rng), coverage(reach - distance), kept)
    return replace(chipped, intact_alpha=sprite.rgba[..., 3])


def _stroke(sprite: Sprite, start: Field, end: Field, wander: float, width: float, rng: Rng) -> Field:
    steps = np.cumsum(rng.normal(0, wander * _width(sprite), (12, 2)), axis=0)
    points = np.linspace(start, end, 12) + steps + np.array(_size(sprite)) / 2
    line = Image.new("L", _size(sprite))
    ImageDraw.Draw(line).line(points.ravel().tolist(), fill=255, width=max(1, round(width * _width(sprite))))
    return blur(line, _width(sprite) / 250)


def _dark_or_pale(sprite: Sprite, dark: Field) -> Field:
    """`dark`, but the pale of the powder where the coating is itself too dark to show that."""
    return np.where(sprite.rgba[..., :3].max(axis=2, keepdims=True) < _DARK_LEVEL, np.float32(170), dark)


def _crack(sprite: Sprite, rng: Rng, severity: float) -> Sprite:
    start = rng.choice(sprite.hull)
    inward = _spot(sprite, rng, 0.3) - start
    end = start + inward / np.linalg.norm(inward) * rng.uniform(0.5, 0.9) * severity * _width(sprite)
    line = _stroke(sprite, start, end, 0.018, 0.018 * severity, rng)
    return _painted(sprite, _dark_or_pale(sprite, sprite.rgba[..., :3] * np.float32(0.3)), 0.9 * line)


def _scratch(sprite: Sprite, rng: Rng, severity: float) -> Sprite:
    angle, middle = rng.uniform(0, np.pi), _spot(sprite, rng, 0.5)
    half = np.array([math.cos(angle), math.sin(angle)]) * rng.uniform(0.2, 0.3) * severity * _width(sprite)
    line = _stroke(sprite, middle - half, middle + half, 0.004, 0.022 * severity, rng)
    rgb = sprite.rgba[..., :3].astype(np.float32)
    # A scratch shows dark on a pale coating and pale on a dark one.
    return _painted(sprite, np.where(rgb.mean(axis=2, keepdims=True) > 160, rgb * 0.62, 230), 0.9 * line)


def _speck(sprite: Sprite, rng: Rng, severity: float) -> Sprite:
    reach = max(1.0, rng.uniform(0.03, 0.05) * severity * _width(sprite))
    distance = _distance(sprite, _spot(sprite, rng, 0.75), reach / 5, rng)
    paint = _dark_or_pale(sprite, rng.uniform(15, 60) * np.array([1.2, 1, 0.8]))
    return _painted(sprite, paint, coverage(reach - distance))


def _stain(sprite: Sprite, rng: Rng, severity: float) -> Sprite:
    reach = rng.uniform(0.12, 0.2) * severity * _width(sprite)
    distance = _distance(sprite, _spot(sprite, rng, 0.6), reach / 6, rng)
    brown = sprite.rgba[..., :3] * np.array([0.75, 0.58, 0.35], np.float32)
    return _painted(sprite, brown, rng.uniform(0.6, 0.9) * np.clip(2.5 * (1 - distance / reach), 0, 1))


_MARKS: dict[str, Callable[[Sprite, Rng, float], Sprite]] = {
    "chip": _chip,
    "crack": _crack,
    "speck": _speck,
    "stain": _stain,
    "scratch": _scratch,
}
DEFECTS = tuple(_MARKS)


def damage_in_picture(
    pixels: Bytes, outline: NDArray[np.floating], kind: str, rng: Rng, severity: float
) -> Bytes:
    """`pixels` with one of `DEFECTS` on the tablet inside `outline`. Nothing inside it becomes black."""
    mask = Image.new("L", (pixels.shape[1], pixels.shape[0]))
    ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), fill=255)
    inside, box = np.asarray(mask) > 0, mask.getbbox()
    if box is None or inside.sum() < _MIN_TABLET_PIXELS:  # A speck in a large declared box.
        return pixels
    x0, y0, x1, y1 = box
    sprite = damage(Sprite(np.dstack([pixels, np.asarray(mask)])[y0:y1, x0:x1]), kind, rng, severity)
    # The background that a chip reveals. Black is kept for what lies outside the outline of a `fitted` crop.
    ground = np.median(pixels[~inside], axis=0) if not inside.all() else np.zeros(3)
    cover = sprite.rgba[..., 3:] / 255
    painted = pixels.copy()
    painted[y0:y1, x0:x1] = (cover * sprite.rgba[..., :3] + (1 - cover) * ground).round().clip(min=1)
    return np.where(inside[..., None], painted, pixels)

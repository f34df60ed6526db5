"""Tablets as sprites, drawn or cut out of a photograph, and their placement in a scene."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pvedge.synthetic.fields import Bytes, Field, Rng

_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)

_TRIES = 60


@dataclass(frozen=True, eq=False)
class Sprite:
    """A tablet seen from above in flat light, its long axis horizontal."""

    rgba: Bytes
    gloss: float = 0.1
    translucency: float = 0.0
    thickness: float = 0.35
    """The side wall's height, as a share of the tablet's width."""
    defect: str | None = None
    defect_mask: Bytes | None = None
    intact_alpha: Bytes | None = None
    """The silhouette before a chip was taken out of it."""
    fragment: bool = False

    @property
    def length_px(self) -> int:
        """The length of the whole tablet: a fragment keeps the canvas of the tablet it came from."""
        return int(max(self.rgba.shape[:2]))

    @cached_property
    def hull(self) -> Field:
        """The outermost point in each of `DIRECTIONS`, from the canvas's middle."""
        solid = (self.rgba[..., 3] if self.intact_alpha is None else self.intact_alpha) > 127
        height, width = solid.shape
        rows = np.flatnonzero(solid.any(axis=1))
        x = np.concatenate([solid[rows].argmax(axis=1), width - solid[rows, ::-1].argmax(axis=1)])
        points: Field = np.stack([x - width / 2, np.tile(rows, 2) + (1 - height) / 2], axis=1)
        return np.asarray(points[(points @ DIRECTIONS.T).argmax(axis=0)])


@dataclass(frozen=True)
class Placement:
    """A sprite's centre, its length and the angle of its long axis (clockwise, as y points down)."""

    sprite: Sprite
    length_px: float
    angle_deg: float = 0.0
    x: float = 0.0
    y: float = 0.0
    squash: float = 1.0
    """Heights in the picture are multiplied by this, as when the camera looks from the side."""

    @property
    def matrix(self) -> Field:
        """From sprite pixels to scene pixels, both measured from the sprite's middle."""
        cos, sin = math.cos(math.radians(self.angle_deg)), math.sin(math.radians(self.angle_deg))
        rotation: Field = np.array([[cos, -sin], [sin * self.squash, cos * self.squash]])
        return rotation * (self.length_px / self.sprite.length_px)

    @property
    def hull(self) -> Field:
        hull: Field = self.sprite.hull @ self.matrix.T + (self.x, self.y)
        return hull


def scatter(
    placements: Iterable[Placement],
    area: tuple[float, float, float, float],
    rng: Rng,
    *,
    touching: float = 0.0,
    gap_px: float = 0.0,
) -> list[Placement]:
    """Move each placement to a free spot inside `area`; those that find none are left out.

    A share `touching` of them lie against an earlier one. A negative `gap_px` lets them overlap.
    """
    placed: list[Placement] = []
    hulls: list[Field] = []
    reaches = np.empty((0, len(DIRECTIONS)))
    for placement in placements:
        hull = replace(placement, x=0, y=0).hull
        low, high = area[:2] - hull.min(axis=0), area[2:] - hull.max(axis=0)
        spots = low + (high - low) * rng.random((_TRIES, 2))
        if hulls and rng.random() < touching:
            spots[: _TRIES // 2] = _touching_spots(hull, np.array(hulls), gap_px, rng)
        nearest = (hull @ DIRECTIONS.T).min(axis=0) + spots @ DIRECTIONS.T
        # Two convex shapes are apart when some direction separates them (separating axis theorem).
        apart = (nearest[:, None] - reaches >= gap_px - 0.01).any(axis=2).all(axis=1)
        free = apart & ((spots >= low) & (spots <= high)).all(axis=1)
        if free.any():
            x, y = spots[free.argmax()]
            placed.append(replace(placement, x=float(x), y=float(y)))
            hulls.append(hull + np.array([x, y]))
            reaches = np.vstack([reaches, (hulls[-1] @ DIRECTIONS.T).max(axis=0)])
    return placed


def _touching_spots(hull: Field, others: Field, gap_px: float, rng: Rng) -> Field:
    """Spots at which `hull` lies `gap_px` from one of `others`."""
    count = _TRIES // 2
    directions = rng.choice(DIRECTIONS, count)
    chosen = others[rng.integers(len(others), size=count)]
    theirs = chosen[np.arange(count), np.einsum("npk,nk->np", chosen, directions).argmax(axis=1)]
    spots: Field = theirs - hull[(hull @ directions.T).argmin(axis=0)] + gap_px * directions
    return spots

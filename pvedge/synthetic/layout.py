"""Where the tablets go."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pvedge.synthetic.fields import Field, Rng
from pvedge.synthetic.sprites import DIRECTIONS, Sprite

_TRIES = 60


@dataclass(frozen=True)
class Placement:
    """A sprite's middle, its length and the turn of its long axis (clockwise, as y points down)."""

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
        turn: Field = np.array([[cos, -sin], [sin * self.squash, cos * self.squash]])
        return turn * (self.length_px / self.sprite.length_px)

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
            spots[: _TRIES // 2] = _against(hull, np.array(hulls), gap_px, rng)
        nearest = (hull @ DIRECTIONS.T).min(axis=0) + spots @ DIRECTIONS.T
        # Two convex shapes are apart when some direction separates them.
        apart = (nearest[:, None] - reaches >= gap_px - 0.01).any(axis=2).all(axis=1)
        free = apart & ((spots >= low) & (spots <= high)).all(axis=1)
        if free.any():
            x, y = spots[free.argmax()]
            placed.append(replace(placement, x=float(x), y=float(y)))
            hulls.append(hull + np.array([x, y]))
            reaches = np.vstack([reaches, (hulls[-1] @ DIRECTIONS.T).max(axis=0)])
    return placed


def _against(hull: Field, others: Field, gap_px: float, rng: Rng) -> Field:
    """Spots at which `hull` lies `gap_px` from one of `others`."""
    count = _TRIES // 2
    directions = rng.choice(DIRECTIONS, count)
    chosen = others[rng.integers(len(others), size=count)]
    theirs = chosen[np.arange(count), np.einsum("npk,nk->np", chosen, directions).argmax(axis=1)]
    spots: Field = theirs - hull[(hull @ directions.T).argmin(axis=0)] + gap_px * directions
    return spots

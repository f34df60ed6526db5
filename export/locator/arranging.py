"""How the tablets of a training scene lie, and which of them are damaged."""

from dataclasses import replace

import numpy as np

from export.locator.backdrops import SIDE_PX
from pvedge import synthetic
from pvedge.synthetic import Placement, Sprite
from pvedge.synthetic.fields import Rng


def arrange(products: list[list[Sprite]], length_px: float, squash: float, rng: Rng) -> list[Placement]:
    """Loose, in heaps, or side by side. Each product is a list of its faces."""
    count = max(1, round(min(45, 0.9 * (SIDE_PX / length_px) ** 2) * rng.random() ** 1.3))
    broken = rng.choice([0, 0.2, 0.55])
    if rng.random() < 0.22:
        longest = max(products, key=lambda faces: faces[0].length_px / len(faces[0].rgba))
        return _in_rows(longest, length_px, count + 1, broken / 3, rng)
    lengths = length_px * np.exp(np.r_[0, rng.normal(0, 0.28, 3)])
    turn, turn_spread = rng.uniform(0, 360), rng.choice([6, 180, 180])
    loose = []
    for index in rng.integers(len(products), size=count):
        sprite = _worn(products[index][rng.integers(len(products[index]))], broken, lengths[index], rng)
        loose.append(Placement(sprite, lengths[index], rng.normal(turn, turn_spread), squash=squash))
    overhang = length_px * rng.choice([0, 0, 0.1, 0.6])
    area = (-overhang, -overhang, SIDE_PX + overhang, SIDE_PX + overhang)
    gap_px = length_px * rng.choice([0, 0.04, -0.03, -0.12], p=[0.5, 0.2, 0.2, 0.1])
    placed = synthetic.scatter(loose, area, rng, touching=rng.choice([0, 0.5, 1]), gap_px=gap_px)
    return [piece for each in placed for piece in _snapped(each, broken / 3, rng)]


def _in_rows(faces: list[Sprite], length_px: float, count: int, broken: float, rng: Rng) -> list[Placement]:
    """Flank to flank, as capsules settle in a tray or lie in a blister."""
    turn_deg = rng.uniform(0, 360) if rng.random() < 0.7 else 90.0 * rng.integers(4)
    matrix = Placement(faces[0], length_px, turn_deg).matrix
    pitch = np.array(faces[0].rgba.shape[1::-1]) * (0.97 + 0.4 * rng.random(2) ** 2)
    rows, slip = min(count, int(rng.integers(2, 9))), rng.choice([0.02, 0.2])
    cells = np.stack(np.divmod(np.arange(count), rows), axis=1).astype(float)
    cells[:, 0] += rng.normal(0, slip, rows)[np.arange(count) % rows]
    spots = ((cells - cells.mean(axis=0)) * pitch) @ matrix.T + rng.uniform(0.4, 0.6, 2) * SIDE_PX
    return [
        Placement(
            _worn(faces[rng.integers(len(faces))], broken, length_px, rng),
            length_px,
            rng.normal(turn_deg, 1.5) + 180 * rng.integers(2),
            x,
            y,
        )
        for x, y in spots.tolist()
    ]


def _worn(sprite: Sprite, broken: float, length_px: float, rng: Rng) -> Sprite:
    if rng.random() < broken:
        if rng.random() < 0.4 and length_px > 32:
            return synthetic.crumb(sprite, rng, rng.uniform(0.25, 0.8))
        piece = synthetic.split(sprite, rng, rng.uniform(-0.25, 0.2) * rng.integers(2))[0]
        return _quarter(piece, rng) if rng.random() < 0.2 else piece
    if rng.random() < 0.18:
        return synthetic.damage(
            sprite, str(rng.choice(["chip", *synthetic.DEFECTS])), rng, rng.uniform(0.6, 1.6)
        )
    return sprite


def _quarter(half: Sprite, rng: Rng) -> Sprite:
    turned = replace(half, rgba=np.ascontiguousarray(half.rgba.swapaxes(0, 1)))
    return synthetic.split(turned, rng)[0]


def _snapped(placement: Placement, chance: float, rng: Rng) -> list[Placement]:
    """Sometimes, the two pieces of a tablet that broke where it lay."""
    if placement.sprite.defect or rng.random() >= chance:
        return [placement]
    x, y = placement.matrix[:, 0] * placement.sprite.length_px * rng.uniform(0.03, 0.1)
    pieces = synthetic.split(placement.sprite, rng, rng.uniform(-0.15, 0.15))
    return [
        replace(placement, sprite=piece, x=placement.x + side * x, y=placement.y + side * y)
        for side, piece in zip((-1, 1), pieces, strict=True)
    ]

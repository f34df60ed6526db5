"""Where the objects of a training scene lie, and which of them are broken."""

from dataclasses import replace

import numpy as np

from export.locator.backgrounds import SIDE_PX
from pvedge import synthetic
from pvedge.synthetic import Placement, Sprite
from pvedge.synthetic.fields import Rng


def arrange(products: list[list[Sprite]], length_px: float, squash: float, rng: Rng) -> list[Placement]:
    """Loose, in heaps, on each other, or side by side. Each product is a list of its faces."""
    count = max(1, round(min(40, 0.9 * (SIDE_PX / length_px) ** 2) * rng.random() ** 1.2))
    broken = rng.choice([0, 0, 0, 0.2, 0.5])
    if rng.random() < 0.15 and count > 1:
        longest = max(products, key=lambda faces: faces[0].length_px / len(faces[0].rgba))
        return _in_rows(longest, length_px, count + 1, broken / 3, rng)
    lengths = length_px * np.exp(np.r_[0, rng.normal(0, rng.choice([0.2, 0.6]), len(products) - 1)])
    turn = rng.uniform(0, 360) if rng.random() < 0.7 else 0.0
    turn_spread = rng.choice([6, 180, 180])
    loose = []
    for index in rng.integers(len(products), size=count):
        sprite = _random_damage(
            products[index][rng.integers(len(products[index]))], broken, lengths[index], rng
        )
        loose.append(Placement(sprite, lengths[index], rng.normal(turn, turn_spread), squash=squash))
    overhang = length_px * rng.choice([0, 0, 0.1, 0.7] if count > 1 else [0.02])
    area = (-overhang, -overhang, SIDE_PX + overhang, SIDE_PX + overhang)
    gap_px = length_px * rng.choice([0, 0.04, -0.03, -rng.uniform(0.2, 0.9)], p=[0.52, 0.22, 0.2, 0.06])
    placed = synthetic.scatter(loose, area, rng, touching=rng.choice([0, 0.5, 1, 1]), gap_px=gap_px)
    if rng.random() < 0.18:
        placed += [_across(each, rng) for each in placed[:3]]
    return [piece for each in placed for piece in _maybe_snap(each, broken, rng)]


def _across(under: Placement, rng: Rng) -> Placement:
    """Another of its kind, partly on top of it."""
    x, y = under.matrix @ (rng.uniform(-0.65, 0.65, 2) * under.sprite.rgba.shape[1::-1]) + (under.x, under.y)
    return replace(under, x=x, y=y, angle_deg=rng.normal(under.angle_deg, rng.choice([10, 90])))


def _in_rows(faces: list[Sprite], length_px: float, count: int, broken: float, rng: Rng) -> list[Placement]:
    """Flank to flank, as capsules settle in a tray or lie in a blister."""
    turn_deg = rng.uniform(0, 360) if rng.random() < 0.7 else 90.0 * rng.integers(4)
    matrix = Placement(faces[0], length_px, turn_deg).matrix
    pitch = np.array(faces[0].rgba.shape[1::-1]) * (0.98 + 0.4 * rng.random(2) ** 2)
    rows, slip = min(count, int(rng.integers(2, 9))), rng.choice([0.02, 0.2])
    cells = np.stack(np.divmod(np.arange(count), rows), axis=1).astype(float)
    cells[:, 0] += rng.normal(0, slip, rows)[np.arange(count) % rows]
    centres = ((cells - cells.mean(axis=0)) * pitch) @ matrix.T + rng.uniform(0.4, 0.6, 2) * SIDE_PX
    return [
        Placement(
            _random_damage(faces[rng.integers(len(faces))], broken, length_px, rng),
            length_px,
            rng.normal(turn_deg, 1.5) + 180 * rng.integers(2),
            x,
            y,
        )
        for x, y in centres.tolist()
    ]


def _random_damage(sprite: Sprite, broken: float, length_px: float, rng: Rng) -> Sprite:
    if min(sprite.rgba.shape[:2]) < 24 or sprite.rgba[..., 3].mean() < 150:  # Too thin or hollow to break.
        return sprite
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


def _maybe_snap(placement: Placement, chance: float, rng: Rng) -> list[Placement]:
    """Sometimes, the two pieces of a tablet that broke where it lay."""
    if placement.sprite.defect or placement.sprite.rgba[..., 3].mean() < 150 or rng.random() >= chance:
        return [placement]
    x, y = placement.matrix[:, 0] * placement.sprite.length_px * rng.uniform(0.03, 0.1)
    pieces = synthetic.split(placement.sprite, rng, rng.uniform(-0.15, 0.15))
    return [
        replace(placement, sprite=piece, x=placement.x + side * x, y=placement.y + side * y)
        for side, piece in zip((-1, 1), pieces, strict=True)
    ]

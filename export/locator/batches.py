"""Training samples cut from a scene: pictures for the finder and patches for the outliner."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from export.locator.networks import FINEST_BLUR_PX, SIZES_PX, STRIDE
from export.locator.scenes import GroundTruth, TrainingScene
from export.locator.sizes import PATCH_PX, PATCH_SPAN
from pvedge.synthetic.fields import Bytes, Field, Rng

PICTURE_PX = 160
_CELLS = (np.arange(PICTURE_PX // STRIDE, dtype=np.float32) + 0.5) * STRIDE
_FILTERS = (Image.Resampling.BOX, Image.Resampling.HAMMING, Image.Resampling.BILINEAR)
_NEGATIVE_MISMATCH = 1.5  # A proposal that is further than this from every tablet is a negative.

T = TypeVar("T")
Proposal = tuple[float, float, float]  # x, y, size


class MinedScene(NamedTuple):
    """A scene with its hard examples: what the finder got wrong when the scene was generated."""

    example: TrainingScene
    false_positives: list[Proposal]
    false_negatives: list[Proposal]

    @classmethod
    def of(cls, example: TrainingScene, found: Field) -> "MinedScene":
        """`found` has the finder's rows of x, y, size and score, the highest score first."""
        proposals = [(x, y, size) for x, y, size, _ in found[: len(example.targets) + 20].tolist()]
        false_positives = [
            proposal for proposal in proposals if _nearest(example.targets, proposal)[1] > _NEGATIVE_MISMATCH
        ]
        strong = found[found[:, 3] > 0.35, :3]
        squares = [(each.x, each.y, each.size) for each in example.targets if not each.ignore]
        false_negatives = [
            square
            for square in squares
            if not (np.linalg.norm(strong - square, axis=1) < 0.3 * square[2]).any()
        ]
        return cls(example, false_positives[:12], false_negatives)


class FinderSample(NamedTuple):
    pixels: Bytes
    maps: Field
    """CenterNet's targets: heat map; 1 where it is valid; regression weight; offset x and y; log size."""


class OutlinerSample(NamedTuple):
    """A label that is NaN is left out of the loss."""

    pixels: Bytes
    mask: Bytes = np.zeros((PATCH_PX, PATCH_PX), np.uint8)
    outlined: bool = False
    box_only: bool = False
    tablet: float = 0.0
    fragment: float = math.nan
    log_blur: float = math.nan


def batch(
    cut: Callable[[MinedScene, Rng], T | None], count: int, pool: Sequence[MinedScene], rng: Rng
) -> list[T]:
    samples: list[T] = []
    while len(samples) < count:
        if sample := cut(pool[int(rng.integers(len(pool)))], rng):
            samples.append(sample)
    return samples


def finder_sample(mined: MinedScene, rng: Rng) -> FinderSample | None:
    """A part of the scene, turned and scaled so that tablets come at every size the finder meets."""
    example, image, choice = mined.example, mined.example.image, rng.random()
    squares = [(each.x, each.y, each.size) for each in example.targets]
    if choice < 0.6:
        squares = mined.false_negatives if choice < 0.45 else mined.false_positives[:3]
    if not squares:
        return None
    x, y, extent = squares[rng.integers(len(squares))]
    least = min(max(0.25, 4.5 / extent), 15 / extent, 1)
    zoom = least * (min(1.5, 95 / extent) / least) ** rng.random() ** 1.2
    full = np.array(image.size)
    size = np.clip(np.floor(full * zoom), 1, PICTURE_PX).astype(int)
    span = np.minimum(size / zoom, full)
    middle = np.array([x, y]) + rng.uniform(-0.45, 0.45, 2) * span
    corner = np.clip(middle - span / 2, 0, full - span)
    # The overview of a large photo takes four pixels for each of its own, so fine patterns alias.
    taps, resample = (2, Image.Resampling.NEAREST) if rng.random() < 0.5 else (1, _FILTERS[rng.integers(3)])
    part = image.resize((size * taps).tolist(), resample, _box(corner, span, full)).reduce(taps)
    pixels = np.asarray(part)
    if size.min() < PICTURE_PX:
        # The graph pads with the mean level too.
        pixels = np.full((PICTURE_PX, PICTURE_PX, 3), round(pixels.mean()), np.uint8)
        pixels[: size[1], : size[0]] = np.asarray(part)
    return FinderSample(pixels, _maps(example.targets, corner, zoom, size))


def _box(corner: Field, span: Field, full: Field) -> tuple[float, float, float, float]:
    end = np.minimum(corner + span, full)
    return corner[0], corner[1], end[0], end[1]


def _maps(targets: list[GroundTruth], corner: Field, zoom: float, size: Field) -> Field:
    maps = np.zeros((6, len(_CELLS), len(_CELLS)), np.float32)
    maps[1] = 1
    for target in targets:
        x, y, length = (target.x - corner[0]) * zoom, (target.y - corner[1]) * zoom, target.size * zoom
        reach = 0.5 * length + STRIDE
        if length > 1.5 * SIZES_PX[1] or not (-reach < x < size[0] + reach and -reach < y < size[1] + reach):
            continue
        rows, columns = (
            slice(max(0, int((v - reach) / STRIDE)), int((v + reach) / STRIDE) + 1) for v in (y, x)
        )
        dx, dy = x - _CELLS[None, columns], y - _CELLS[rows, None]
        (a, b), (_, c) = (target.spread * (0.45 * zoom) ** 2 + 3 * np.eye(2)).tolist()
        heat = np.exp(-0.5 * (c * dx * dx - 2 * b * dx * dy + a * dy * dy) / (a * c - b * b))
        here = maps[:, rows, columns]
        inset = min(x, y, size[0] - x, size[1] - y)
        if target.ignore or not SIZES_PX[0] <= length <= SIZES_PX[1] or inset < 0.1 * length:
            here[1][(heat > 0.02) & (here[0] < 0.5)] = 0
            continue
        heat /= heat.max()
        own = (heat > here[0]) & (heat > 0.3)
        weight = heat / heat[heat > 0.3].sum() * (0.3 if target.box_only else 1)
        for plane, value in zip(here[2:], (weight, dx / length, dy / length, math.log(length)), strict=True):
            np.copyto(plane, value, where=own)
        np.maximum(here[0], heat, out=here[0])
    return maps


def outliner_sample(mined: MinedScene, rng: Rng) -> OutlinerSample | None:
    """A patch around a tablet, a false positive or a near miss. None if it has no usable label."""
    example, proposal = mined.example, _sample_proposal(mined.example, mined.false_positives, rng)
    if proposal is None:
        return None
    x, y, size = proposal
    target, mismatch = _nearest(example.targets, proposal)
    if size < 6 or (target and target.ignore and mismatch < _NEGATIVE_MISMATCH):
        return None
    side = size * PATCH_SPAN
    pixels = _cut(example.image, x, y, side, rng)
    if target is None or mismatch > 2.4 or target.ignore:
        return OutlinerSample(pixels)
    left, top = x - side / 2 - target.origin[0], y - side / 2 - target.origin[1]
    extent = (left, top, left + side, top + side)
    mask = np.asarray(
        target.mask.transform((PATCH_PX, PATCH_PX), Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR)
    )
    if mismatch > 1:
        # A near miss is still outlined, which is what leads the retry to the whole tablet.
        on_it = bool(mask[PATCH_PX // 2, PATCH_PX // 2])
        return OutlinerSample(
            pixels, mask, on_it, target.box_only, 0 if mismatch > _NEGATIVE_MISMATCH else math.nan
        )
    blur_px = math.hypot(example.blur_px * PATCH_PX / side, FINEST_BLUR_PX)
    return OutlinerSample(pixels, mask, True, target.box_only, 1, target.fragment, math.log(blur_px))


def _sample_proposal(example: TrainingScene, hard_negatives: list[Proposal], rng: Rng) -> Proposal | None:
    choice, (width, height) = rng.random(), example.image.size
    target = example.targets[rng.integers(len(example.targets))] if example.targets else None
    shift, scale = 0.045, 0.12
    if choice < 0.3:
        if not hard_negatives:
            return None
        x, y, size = hard_negatives[int(len(hard_negatives) * rng.random() ** 2)]
    elif choice < 0.33:
        x, y, size = rng.uniform(0, width), rng.uniform(0, height), 10 * 38 ** rng.random()
    elif target is None or rng.integers(6) > len(example.targets):
        return None  # Or the tablets of a scene with few would be memorised.
    elif choice < 0.37:
        # One end of the tablet, as when a capsule's two colours are taken for two things.
        x, y = (target.x, target.y) + np.linalg.eigh(target.spread)[1][:, 1] * target.size * rng.choice(
            [-0.25, 0.25]
        )
        size = 0.52 * target.size
    else:
        x, y, size = target.x, target.y, target.size
        shift, scale = (0.25, 0.8) if choice < 0.44 else (shift, scale)
    x, y = np.clip(rng.normal((x, y), shift * size), 0, (width, height)).tolist()
    return x, y, min(size * math.exp(rng.normal(0, scale)), 1.3 * max(width, height))


def _nearest(targets: list[GroundTruth], proposal: Proposal) -> tuple[GroundTruth | None, float]:
    """The tablet that fits `proposal` best, and its mismatch. Up to 1, the proposal is a positive."""
    x, y, size = proposal
    best, least = None, math.inf
    for target in targets:
        dx, dy = x - target.x, y - target.y
        if abs(dx) + abs(dy) > target.size:
            continue
        (a, b), (_, c) = target.spread.tolist()
        # The edge of an ellipse lies two deviations out.
        off_centre = (
            math.sqrt(max(c * dx * dx - 2 * b * dx * dy + a * dy * dy, 0) / max(a * c - b * b, 0.1)) / 1.3
        )
        mismatch = max(off_centre, abs(math.log(size / target.size) - 0.07) / 0.4)
        if mismatch < least:
            best, least = target, mismatch
    return best, least


def _cut(image: Image.Image, x: float, y: float, side: float, rng: Rng) -> Bytes:
    """As `Photo.sample_fast`, with the edge repeating, but quicker and with varied filters."""
    left, top = math.floor(x - side / 2), math.floor(y - side / 2)
    whole = math.ceil(side) + 1
    x0, y0 = min(max(left, 0), image.width - 1), min(max(top, 0), image.height - 1)
    part = image.crop(
        (x0, y0, max(min(left + whole, image.width), x0 + 1), max(min(top + whole, image.height), y0 + 1))
    )
    if part.size != (whole, whole):
        rows = np.asarray(part).take(np.arange(whole) + top - y0, axis=0, mode="clip")
        part = Image.fromarray(rows.take(np.arange(whole) + left - x0, axis=1, mode="clip"))
    dx, dy = x - side / 2 - left, y - side / 2 - top
    resample = _FILTERS[rng.integers(1, 3)] if side > PATCH_PX else Image.Resampling.BILINEAR
    return np.asarray(part.resize((PATCH_PX, PATCH_PX), resample, (dx, dy, dx + side, dy + side)))

"""Synthetic training scenes with their ground truth: tablets arranged on a background, then augmented."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from export.locator import backgrounds, nlm
from export.locator.augmentation import random_blur, random_exposure, random_light
from export.locator.backgrounds import SIDE_PX, Background
from pvedge import synthetic
from pvedge.imaging import Box, find_photos, open_photo, read_image
from pvedge.synthetic import DrawnTablet, Light, Placement, Product, Scene, Sprite
from pvedge.synthetic.fields import Bytes, Colour, Field, Rng, grid, random_colour, to_bytes

UNKNOWN = 128
_BEYOND_FRAME = 0.1  # Of a tablet's size: how far past the frame's edge its mask is labelled.


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """The centre and size of a tablet's part inside the frame, and its mask, which starts at `origin`."""

    x: float
    y: float
    size: float
    spread: Field
    """Covariance of the mask."""
    mask: Image.Image
    origin: tuple[float, float]
    fragment: bool = False
    box_only: bool = False
    """A real pill, whose mask is `UNKNOWN` between its middle and its box."""
    ignore: bool = False
    """Left out of the loss: training on a barely visible tablet would cause false positives."""


@dataclass(frozen=True, eq=False)
class TrainingScene:
    image: Image.Image
    targets: list[GroundTruth]
    blur_px: float


class SceneGenerator:
    """Holds the training split's cut-outs and photos, and makes scenes of them."""

    def __init__(self, data: Path, scenery: Path, rng: Rng) -> None:
        self._rng = rng
        clean = {path: faces for path in nlm.pictures(data, "train") if (faces := nlm.cut_out(path))}
        self._pictures, self._faces = list(clean), list(clean.values())
        # Most of these photos show one pill; the crowded ones teach more, so they come up more often.
        phone = backgrounds.phone_pills(data, "train")
        self._phone = [(photo, boxes) for photo, boxes in phone for _ in range(1 + min(len(boxes) // 3, 4))]
        self._scenery = [open_photo(path) for path in find_photos([scenery])]

    def example(self) -> TrainingScene:
        rng = self._rng
        if rng.random() < 0.04:
            return self._reference_picture()
        products = [self._product() for _ in range(1 if rng.random() < 0.45 else 4)]
        background = self._background(products[0][0])
        length_px, light = 22 * 12 ** rng.random() ** 1.6, random_light(rng)
        squash = 1 - 0.3 * light.tilt * rng.random()
        placed = [] if rng.random() < background.empty_share else arrange(products, length_px, squash, rng)
        placed = [each for each in placed if not _overlaps(each, background.boxes)]
        if placed and not len(background.boxes):
            _maybe_draw_dish(background.image, placed, rng)
        scene = synthetic.compose(background.image, placed, rng, light)
        frame = (0, 0, SIDE_PX, SIDE_PX)
        if scene.tablets and length_px > 60 and rng.random() < 0.4:
            frame = _hand_crop(scene.tablets[0], rng)
        return _augment(
            scene, frame, background.boxes, min(length_px, 30) if len(background.boxes) else length_px, rng
        )

    def _reference_picture(self) -> TrainingScene:
        """As the library published it: two faces close together, beside rulers with small numbers."""
        rgb = read_image(self._pictures[self._rng.integers(len(self._pictures))])
        scene = synthetic.compose(
            Image.fromarray(rgb), nlm.in_place(rgb), self._rng, Light(shadow=0, relief=0)
        )
        return _augment(scene, (0, 0, *scene.image.size), np.empty((0, 4)), 100, self._rng)

    def _product(self) -> list[Sprite]:
        rng = self._rng
        if rng.random() < 0.25:
            product = Product.random(rng)
            return [synthetic.draw_tablet(product, rng, 128, back=rng.random() < 0.4)]
        # The reference pictures are dim: their white tablets are about level 170.
        gain = rng.uniform(0.95, 1.5) * rng.normal(1, 0.025, 3)
        order = rng.permutation(3) if rng.random() < 0.25 else np.arange(3)
        gloss, flat = rng.random() ** 2, rng.random() < 0.06
        faces = []
        for face in self._faces[rng.integers(len(self._faces))]:
            rgb = face.rgba[..., order]
            rgb = np.broadcast_to(rgb.mean(axis=(0, 1)), rgb.shape) if flat else rgb
            rgba = np.dstack([to_bytes(rgb * gain.astype(np.float32)), face.rgba[..., 3]])
            faces.append(Sprite(rgba, gloss=gloss, thickness=0.4))
        return faces

    def _background(self, tablet: Sprite) -> Background:
        rng = self._rng
        choice = rng.random()
        if choice < 0.22:
            return backgrounds.phone_background(*self._phone[rng.integers(len(self._phone))], rng)
        if choice < 0.26:
            return backgrounds.mottled_background(rng)
        if choice < 0.46:
            return backgrounds.scenery_background(self._scenery[rng.integers(len(self._scenery))], rng)
        return backgrounds.drawn_background(rng, _similar_colour(tablet, rng) if choice < 0.6 else None)


def _augment(scene: Scene, frame: Box, real_boxes: Field, tablet_px: float, rng: Rng) -> TrainingScene:
    image, blur_px = random_blur(scene.image, tablet_px, rng)
    image = random_exposure(image.crop(frame), rng)
    pixels = np.asarray(image)
    targets = [_drawn_target(each, frame, pixels, blur_px) for each in scene.tablets]
    targets += [_box_target(box, frame) for box in real_boxes]
    return TrainingScene(image, [each for each in targets if each], blur_px)


def _similar_colour(tablet: Sprite, rng: Rng) -> Colour:
    """A colour for white on white."""
    half = tablet.rgba[
        :, : tablet.rgba.shape[1] // 2
    ]  # So that it matches one end of a two-coloured capsule.
    body = np.median(half[half[..., 3] > 200][::7, :3], axis=0)
    red, green, blue = to_bytes(body * rng.uniform(0.82, 1.15) + rng.normal(0, 12 * rng.random(), 3)).tolist()
    return red, green, blue


def _overlaps(placement: Placement, boxes: Field) -> bool:
    hull = placement.hull
    return bool(((hull.max(axis=0) > boxes[:, :2]) & (hull.min(axis=0) < boxes[:, 2:])).all(axis=1).any())


def _maybe_draw_dish(image: Image.Image, placed: list[Placement], rng: Rng) -> None:
    """Sometimes a dish under some of the tablets, which is round but is no tablet."""
    if rng.random() > 0.15:
        return
    centre = np.array([placed[0].x, placed[0].y]) + rng.normal(0, 0.3 * placed[0].length_px, 2)
    radius = placed[0].length_px * rng.uniform(1.3, 4)
    colour = np.array(random_colour(rng, (0, rng.random()), (0.3, 1)))
    for share, shade in ((1.04, 0.5), (1, 1), (rng.uniform(0.85, 0.95), 0.75), (0.8, 0.9)):
        ImageDraw.Draw(image).circle(
            centre.tolist(), radius * share, tuple(to_bytes(colour * shade).tolist())
        )


def _hand_crop(tablet: DrawnTablet, rng: Rng) -> Box:
    """A box that a person might draw around one tablet, even a little too tight."""
    box = np.array(tablet.box)
    margins = (box[2:] - box[:2]).max() * (0.25 * rng.random() ** 2 + rng.uniform(-0.035, 0.03, 4))
    x0, y0, x1, y1 = np.clip(box + margins * (-1, -1, 1, 1), 0, SIDE_PX).astype(int).tolist()
    return (x0, y0, x1, y1) if min(x1 - x0, y1 - y0) > 16 else (0, 0, SIDE_PX, SIDE_PX)


def _drawn_target(tablet: DrawnTablet, frame: Box, pixels: Bytes, blur_px: float) -> GroundTruth | None:
    height, width = tablet.mask.shape
    origin = (tablet.origin[0] - frame[0], tablet.origin[1] - frame[1])
    x, y = np.arange(width) + origin[0] + 0.5, np.arange(height)[:, None] + origin[1] + 0.5
    outside = np.maximum(np.maximum(-x, x - frame[2] + frame[0]), np.maximum(-y, y - frame[3] + frame[1]))
    solid = tablet.mask > 127
    points = np.argwhere(solid & (outside < 0))[:, ::-1] + np.array(origin) + 0.5
    seen = len(points) / max(solid.sum(), 1)
    if len(points) < 6 or seen < 0.15:
        return None
    points = points[:: 1 + len(points) // 1500]
    centre = points.mean(axis=0)
    size = 2 * float(np.linalg.norm(points - centre, axis=1).max()) + 0.5
    mask = Image.fromarray(tablet.mask * (outside < _BEYOND_FRAME * size))
    ignore = (
        seen < 0.3 or size < 10 * blur_px or _edge_contrast(tablet.placement.hull - frame[:2], pixels) < 6
    )
    return GroundTruth(
        centre[0], centre[1], size, np.cov(points.T), mask, origin, tablet.fragment, ignore=ignore
    )


def _edge_contrast(hull: Field, pixels: Bytes) -> float:
    """The step in levels that at least half of the edge shows."""
    centre = hull.mean(axis=0)
    rings = centre + np.array([0.8, 0.95, 1.06, 1.2])[:, None, None] * (hull - centre)
    x, y = np.clip(rings, 0, np.array(pixels.shape[1::-1]) - 1).astype(int).T
    return float(np.median(np.ptp(pixels[y, x], axis=1).max(axis=1)))


def _box_target(box: Field, frame: Box) -> GroundTruth | None:
    box = box - frame[:2] * 2
    seen = np.clip(box, 0, [frame[2] - frame[0], frame[3] - frame[1]] * 2)
    sides = seen[2:] - seen[:2]
    if sides.prod() < 0.25 * (box[2:] - box[:2]).prod():
        return None
    x, y = grid((round(sides[0]) + 2, round(sides[1]) + 2))
    mask = np.where(np.hypot(x, y) < 0.17 * sides.min(), 255, UNKNOWN).astype(np.uint8)
    centre, spread = seen[:2] + sides / 2, np.diag(np.square(sides / 4.6))
    origin = (seen[0] - 1, seen[1] - 1)
    return GroundTruth(
        centre[0], centre[1], 0.92 * sides.max(), spread, Image.fromarray(mask), origin, box_only=True
    )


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
        sprite = _random_damage(
            products[index][rng.integers(len(products[index]))], broken, lengths[index], rng
        )
        loose.append(Placement(sprite, lengths[index], rng.normal(turn, turn_spread), squash=squash))
    overhang = length_px * rng.choice([0, 0, 0.1, 0.6])
    area = (-overhang, -overhang, SIDE_PX + overhang, SIDE_PX + overhang)
    gap_px = length_px * rng.choice([0, 0.04, -0.03, -0.12], p=[0.5, 0.2, 0.2, 0.1])
    placed = synthetic.scatter(loose, area, rng, touching=rng.choice([0, 0.5, 1]), gap_px=gap_px)
    return [piece for each in placed for piece in _maybe_snap(each, broken / 3, rng)]


def _in_rows(faces: list[Sprite], length_px: float, count: int, broken: float, rng: Rng) -> list[Placement]:
    """Flank to flank, as capsules settle in a tray or lie in a blister."""
    turn_deg = rng.uniform(0, 360) if rng.random() < 0.7 else 90.0 * rng.integers(4)
    matrix = Placement(faces[0], length_px, turn_deg).matrix
    pitch = np.array(faces[0].rgba.shape[1::-1]) * (0.97 + 0.4 * rng.random(2) ** 2)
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
    if placement.sprite.defect or rng.random() >= chance:
        return [placement]
    x, y = placement.matrix[:, 0] * placement.sprite.length_px * rng.uniform(0.03, 0.1)
    pieces = synthetic.split(placement.sprite, rng, rng.uniform(-0.15, 0.15))
    return [
        replace(placement, sprite=piece, x=placement.x + side * x, y=placement.y + side * y)
        for side, piece in zip((-1, 1), pieces, strict=True)
    ]

"""Training scenes with their labels: real photos, and objects composed on real or drawn surfaces."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from export.locator import backgrounds, nlm, objects, polygons
from export.locator.arranging import arrange
from export.locator.augmentation import random_blur, random_exposure, random_light
from export.locator.backgrounds import FRAME, SIDE_PX, Background
from export.locator.real import Label, LabelledPhoto, labelled_photos, scenery_photos
from pvedge import synthetic
from pvedge.imaging import read_image
from pvedge.synthetic import Light, Placement, Scene, Sprite
from pvedge.synthetic.fields import Bytes, Field, Rng, random_colour, to_bytes

_SET_WEIGHTS = {
    "tabletop-pills": 5,
    "phone-pills": 8,
    "beans": 1.5,
    "coins": 2,
    "screws": 1.5,
    "pens": 1.5,
    "scenery": 4,
}
_TOUCHING, _OVERLAPPING = 0.04, 0.16  # The shares of an object's area that another covers.


@dataclass(frozen=True, eq=False)
class TrainingScene:
    pixels: Bytes
    labels: list[Label]
    """Later ones lie on top."""
    blur_px: float
    has_tray: bool = False


class SceneGenerator:
    """Holds the training split's cut-outs and photos, and makes scenes of them."""

    def __init__(self, data: Path, labels: Path, scenery: Path, rng: Rng) -> None:
        self._rng = rng
        clean = {path: faces for path in nlm.pictures(data, "train") if (faces := nlm.cut_out(path))}
        self._pictures, self._faces = list(clean), list(clean.values())
        self._sets = labelled_photos(data, labels) | {"scenery": scenery_photos(scenery)}

    def scene(self) -> TrainingScene:
        rng = self._rng
        choice = rng.random()
        if choice < 0.03:
            return self._reference_picture()
        if choice < 0.3:
            background = backgrounds.real_background(self._photo(), rng)
            return _exposed(Scene(background.image, ()), background.labels, 30, rng)
        return self._composed()

    def _composed(self) -> TrainingScene:
        rng = self._rng
        products = [self._product() for _ in range(1 if rng.random() < 0.55 else 4)]
        length_px, light = 22 * 18 ** rng.random() ** 1.25, random_light(rng)
        machine_vision, has_tray = rng.random() < 0.12, length_px < 75 and rng.random() < 0.35
        has_tray &= not machine_vision
        length_px *= 0.5 if has_tray and rng.random() < 0.5 else 1
        if machine_vision:
            lit, level = objects.machine_vision_light(rng)
            products = [list(map(lit, faces)) for faces in products]
            background, light = backgrounds.plain_background(level, rng), replace(light, shadow=0, tilt=0)
        else:
            background = self._background(has_tray)
            if rng.random() < (0.55 if has_tray else 0.22):
                products[0], light = _camouflaged(products[0], background, light, rng)
        squash = 1 - 0.3 * light.tilt * rng.random()
        placed = arrange(products, length_px, squash, rng) if has_tray or rng.random() > 0.04 else []
        if length_px > 45 and rng.random() < 0.4:
            placed = self._with_strays(placed, length_px)
        placed = [each for each in placed if _fits(each, background)]
        if has_tray and not placed:
            return self._composed()
        surface = background.image
        if light.shadow and rng.random() < 0.3:
            surface = _second_shadows(surface, placed, light, rng)
        scene = synthetic.compose(surface, placed, rng, light)
        blurred_px = min(length_px, 30) if background.labels else length_px
        example = _exposed(scene, background.labels, blurred_px, rng, mono=machine_vision)
        example = _with_lost_rows(example, rng) if rng.random() < 0.13 else example
        return replace(example, has_tray=has_tray)

    def _with_strays(self, placed: list[Placement], length_px: float) -> list[Placement]:
        """Small and thin things beside the others, which are easily taken for marks on the surface."""
        rng, screws = self._rng, [each for photo in self._sets["screws"] for each in photo.sprites]
        for _ in range(rng.integers(1, 5)):
            kind = rng.integers(3)
            if kind == 0:
                sprite = screws[rng.integers(len(screws))]
            else:
                sprite = objects.drawn_thing(rng, thin=True) if kind == 1 else self._product()[0]
            stray_px = max(length_px * 0.16 * 4 ** rng.random(), 20)
            stray = Placement(sprite, stray_px, rng.uniform(0, 360), *rng.uniform(0, SIDE_PX, 2))
            hulls = (polygons.hull_of(each.hull) for each in placed)
            if not any(len(polygons.intersection(polygons.hull_of(stray.hull), each)) for each in hulls):
                placed = [*placed, stray]
        return placed

    def _reference_picture(self) -> TrainingScene:
        """As the library published it: two faces close together, beside rulers with small numbers."""
        rgb = read_image(self._pictures[self._rng.integers(len(self._pictures))])
        faces = synthetic.compose(Image.fromarray(rgb), nlm.in_place(rgb), self._rng, Light()).tablets
        example = _exposed(Scene(Image.fromarray(rgb), faces), [], 100, self._rng)
        return replace(example, labels=[replace(each, exact=False) for each in example.labels])

    def _photo(self) -> LabelledPhoto:
        names = list(self._sets)
        weights = np.array([_SET_WEIGHTS[name] for name in names])
        photos = self._sets[names[self._rng.choice(len(names), p=weights / weights.sum())]]
        return photos[self._rng.integers(len(photos))]

    def _product(self) -> list[Sprite]:
        """The faces of one kind of object."""
        rng = self._rng
        choice = rng.random()
        if choice < 0.25:
            faces = [objects.drawn_tablet(rng)]
        elif choice < 0.45:
            faces = [objects.drawn_thing(rng)]
        elif choice < 0.67 and (sprites := self._photo().sprites):
            faces = [sprites[rng.integers(len(sprites))]]
        else:
            faces = objects.reference_tablet(self._faces[rng.integers(len(self._faces))], rng)
        if rng.random() < 0.55:
            faces = objects.two_toned(faces, rng)
        return [objects.speckled(face, rng) for face in faces] if rng.random() < 0.1 else faces

    def _background(self, has_tray: bool) -> Background:
        rng = self._rng
        if rng.random() < (0.5 if has_tray else 0.3):
            background = backgrounds.real_background(self._photo(), rng)
        else:
            background = backgrounds.bench(rng) if has_tray else backgrounds.drawn_background(rng)
        return backgrounds.with_tray(background, rng, None) if has_tray else background


def _camouflaged(
    faces: list[Sprite], background: Background, light: Light, rng: Rng
) -> tuple[list[Sprite], Light]:
    """White on white: only shading and a faint shadow show the object."""
    middle = np.asarray(background.image)[SIDE_PX // 3 : -SIDE_PX // 3 : 8, SIDE_PX // 3 : -SIDE_PX // 3 : 8]
    colour = np.median(middle, axis=(0, 1)) * rng.uniform(0.88, 1.15) * rng.normal(1, 0.025, 3)
    light = replace(light, shadow=rng.uniform(0.12, 0.5), relief=rng.uniform(0.03, 0.25))
    return [objects.tinted(face, colour.clip(0, 245)) for face in faces], light


def _fits(placement: Placement, background: Background) -> bool:
    hull = polygons.hull_of(placement.hull)
    if background.floor is not FRAME and polygons.area(
        polygons.intersection(hull, background.floor)
    ) < 0.98 * polygons.area(hull):
        return False
    return not any(len(polygons.intersection(hull, each.hull)) for each in background.labels)


def _second_shadows(surface: Image.Image, placed: list[Placement], light: Light, rng: Rng) -> Image.Image:
    """Those of other lamps."""
    pixels: Field = np.asarray(surface, np.float32)
    for _ in range(rng.integers(1, 3)):
        shade, offset = np.zeros(pixels.shape[:2], np.uint8), rng.normal(0, 0.13, 2)
        for each in placed:
            polygons.fill(shade, polygons.hull_of(each.hull + offset * each.length_px), 255)
        soft = cv2.blur(shade, (int(rng.integers(2, 9)),) * 2)
        pixels = pixels * (1 - soft * np.float32(light.shadow * rng.uniform(0.1, 0.5) / 255))[..., None]
    return Image.fromarray(to_bytes(pixels))


def _exposed(
    scene: Scene, real: list[Label], length_px: float, rng: Rng, *, mono: bool = False
) -> TrainingScene:
    image, blur_px = random_blur(scene.image, length_px, rng)
    pixels = np.asarray(random_exposure(image, rng, mono=mono))
    labels = list(real)
    for each in scene.tablets:
        if (hull := polygons.trace(each.mask)) is not None:
            hull = hull + np.array(each.origin, np.float32)
            faint = np.ptp(hull, axis=0).max() < 6 * blur_px or _edge_contrast(hull, pixels) < 4
            labels.append(
                Label(
                    hull,
                    math.nan if each.defect == objects.ODD_SHAPE else float(each.fragment),
                    ignore=bool(faint),
                )
            )
    return TrainingScene(pixels, _with_overlaps(labels), blur_px)


def _edge_contrast(hull: Field, pixels: Bytes) -> float:
    """The step in levels that at least a third of the edge shows."""
    centre = hull.mean(axis=0)
    rings = centre + np.array([0.8, 0.95, 1.06, 1.2])[:, None, None] * (hull - centre)
    x, y = np.clip(rings, 0, np.array(pixels.shape[1::-1]) - 1).astype(int).T
    return float(np.quantile(np.ptp(pixels[y, x], axis=1).max(axis=1), 0.67))


def _with_overlaps(labels: list[Label]) -> list[Label]:
    boxes = np.array([[*each.hull.min(axis=0), *each.hull.max(axis=0)] for each in labels]).reshape(-1, 4)
    near = (boxes[:, None, :2] < boxes[:, 2:]).all(axis=2)
    shared, covered = np.zeros(len(labels)), np.zeros(len(labels))
    for lower, upper in np.argwhere(np.triu(near & near.T, 1)):
        common = polygons.area(polygons.intersection(labels[lower].hull, labels[upper].hull))
        shares = [common / polygons.area(labels[at].hull) for at in (lower, upper)]
        shared[[lower, upper]] = np.maximum(shared[[lower, upper]], shares)
        covered[lower] += shares[0]
    return [
        replace(
            label,
            overlap=0 if share < _TOUCHING else 1 if share > _OVERLAPPING and label.exact else math.nan,
            ignore=bool(label.ignore or hidden > 0.8),
        )
        for label, share, hidden in zip(labels, shared, covered, strict=True)
    ]


def _with_lost_rows(scene: TrainingScene, rng: Rng) -> TrainingScene:
    """A flat band, as a camera leaves for rows that it lost. What it cuts is a fragment."""
    lowest = max((each.hull[:, 1] for each in scene.labels), key=np.mean, default=np.array([0, SIDE_PX]))
    top = int(np.clip(lowest.min() + rng.uniform(0.12, 0.9) * np.ptp(lowest), 0.3 * SIDE_PX, SIDE_PX - 8))
    bottom = SIDE_PX if rng.random() < 0.6 else min(SIDE_PX, top + int(rng.integers(10, 120)))
    pixels = scene.pixels.copy()
    pixels[top:bottom] = ((0, 0, 0), (128, 128, 128), random_colour(rng, (0, 1), (0, 1)))[rng.integers(3)]
    far = 3 * SIDE_PX
    sides = [polygons.rectangle(-far, -far, far, top)]
    sides += [polygons.rectangle(-far, bottom, far, far)] if bottom < SIDE_PX else []
    labels = []
    for label in scene.labels:
        for side in sides:
            hull = polygons.intersection(label.hull, side)
            share = polygons.area(hull) / polygons.area(label.hull)
            if polygons.area(hull) > 4:
                fragment = label.fragment if share > 0.98 else 1 if share < 0.85 else math.nan
                labels.append(replace(label, hull=hull, fragment=fragment))
    return replace(scene, pixels=pixels, labels=labels)

"""Make model-labelled instance maps of the real photos that train the locator.

    python -m export.locator.labelling DATA LABELS

For each usable photo `DATA/<name>` this writes `LABELS/<name>.png`, an 8-bit map of the upright photo:
0 is surface or shadow, 1 to 254 are one loose object each, and 255 is unsure and stays out of the loss.

SAM 2.1 draws the outlines from boxes. The boxes come from a data set's own labels where it has any, and
from colour thresholds or circle detection where it has none.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from scipy import ndimage

from export.locator.masks import (
    Box,
    Image,
    Mask,
    at_edge,
    box_mask,
    box_of,
    filled,
    grown,
    hull,
    iou,
    morph,
    outline,
    pieces,
    share,
    solid,
)
from export.locator.sam import segment
from pvedge.imaging import read_image

UNSURE = 255


def compose(photo: Image, objects: list[Mask], doubts: Iterable[Mask]) -> Image:
    """An instance map. Objects cover doubts, and small objects cover large ones."""
    labels = np.zeros(photo.shape[:2], np.uint8)
    for doubt in doubts:
        labels[doubt] = UNSURE
    for number, mask in enumerate(sorted(objects, key=lambda m: -np.count_nonzero(m)), 1):
        labels[mask] = min(number, UNSURE)
    return labels


def lab(photo: Image, blur: float) -> Image:
    return cv2.GaussianBlur(cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_RGB2Lab), (0, 0), blur)


def yolo_rows(path: Path, photo: Image) -> list[Image]:
    """Each row of a photo's YOLO file as pairs in pixels: a polygon, or a box's centre and size."""
    parts = list(path.with_suffix(".txt").parts)
    parts[-1 - parts[::-1].index("images")] = "labels"
    rows = [line.split()[1:] for line in Path(*parts).read_text().splitlines() if line.strip()]
    return [np.array(row, float).reshape(-1, 2) * photo.shape[1::-1] for row in rows]


def label_tabletop(path: Path, photo: Image) -> Image | None:
    """The polygons are coarse, often take in shadow and miss some pills, so they only prompt and check."""
    recurring = path.name.startswith("IMG_0")  # Four pills on plain paper.
    polygons = [filled(row, photo.shape) for row in yolo_rows(path, photo)]
    objects, doubts = [], []
    for polygon, (mask, score) in zip(polygons, segment(photo, [box_of(p) for p in polygons]), strict=True):
        if score > 0.7 and iou(mask, polygon) > 0.65 and share(hull(mask), mask) > 0.93:
            # SAM takes in a little of a hard shadow, which is hard to tell from a pill's dark side.
            brightness = photo.max(2)
            rim = mask & ~morph(mask, cv2.MORPH_ERODE, 5)
            shaded = rim & (brightness < 0.55 * np.median(brightness[mask]))
            objects.append(solid(mask & ~shaded) if recurring else mask)
            doubts.append(mask)
        else:
            doubts.append(grown(polygon, 4))
    if not recurring:
        return compose(photo, objects, doubts)
    # A compact patch of sharp edges away from every polygon may be a pill that has none.
    smooth = cv2.GaussianBlur(photo, (0, 0), 2)
    letterbox = grown(morph(photo.max(2) < 8, cv2.MORPH_OPEN, 10), 8)
    edges = (cv2.Canny(smooth, 15, 35) > 0) & ~grown(np.any(polygons, 0), 9) & ~letterbox
    for piece in pieces(grown(edges, 4), 400):
        patch = hull(piece)
        if patch.sum() < 12_000 and min(cv2.minAreaRect(outline(patch))[1]) > 26:
            doubts.append(grown(patch, 12))
    return compose(photo, objects, doubts)


def label_phone(path: Path, photo: Image) -> Image | None:
    """The boxes are loose, having been rotated with the photos, so a mask need not fill its box."""
    boxes = [np.r_[centre - size / 2, centre + size / 2] for centre, size in yolo_rows(path, photo)]
    least_solidity = 0.955 if len(boxes) == 1 else 0.92  # A lone pill is seen large and uncovered.
    objects: list[Mask] = []
    doubts = []
    for box, (mask, score) in zip(boxes, segment(photo, boxes), strict=True):
        area = box_mask(box, photo.shape)
        fits = share(mask, area) > 0.95 and 0.25 < share(area, mask) < 0.9
        alone = all(max(share(mask, other), share(other, mask)) < 0.15 for other in objects)
        if score > 0.7 and fits and alone and share(hull(mask), mask) > least_solidity:
            objects.append(mask)
        else:
            doubts.append(area)
    return compose(photo, objects, doubts) if objects else None


def label_beans(path: Path, photo: Image) -> Image | None:
    """One bean lies in the middle of pale paper. Beans are yellower than the paper, and shadows are not."""
    colour = lab(photo, 1.5)
    rim = np.ones(photo.shape[:2], bool)
    rim[15:-15, 15:-15] = False
    change = colour - np.median(colour[rim], axis=0)
    rough = morph((change[..., 2] > 7) | (change[..., 0] < -28), cv2.MORPH_OPEN, 2)
    blobs = sorted(pieces(rough, 30), key=lambda m: -m.sum())
    if not blobs:
        return None
    [(bean, score)] = segment(photo, [box_of(blobs[0])])
    if score < 0.85 or iou(bean, solid(blobs[0])) < 0.85:
        return None
    objects, doubts = [bean], pieces(morph(blobs[0] & ~grown(bean, 4), cv2.MORPH_OPEN, 2), 30)
    for blob in blobs[1:]:
        if at_edge(blob) and blob.sum() > 150 and np.median(change[blob, 2]) > 9:
            objects.append(solid(blob))
        elif at_edge(blob) or blob.sum() > 120:
            doubts.append(grown(blob, 4))
    return compose(photo, objects, doubts)


def circles(photo: Image) -> list[Box]:
    """Boxes of likely coins. Some are no coins."""
    small = cv2.GaussianBlur(cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (0, 0), 1)
    channels = [np.ascontiguousarray(small[..., c]) for c in (1, 2, 0)]
    kept: list[Image] = []
    down, across = np.gradient(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1), axis=(0, 1))
    doubled = ((across + 1j * down) ** 2).sum(2)  # Doubling the angle makes an edge's polarity irrelevant.
    doubled /= np.abs(doubled) + 2
    rays = np.exp(1j * np.linspace(0, 2 * np.pi, 72, endpoint=False))

    def support(circle: Image) -> float:
        """How well the edges under a circle follow it, from -1 to 1."""
        rim = circle[0] + 1j * circle[1] + (circle[2] + np.arange(-2, 3)[:, None]) * rays
        rows = rim.imag.round().astype(int).clip(0, small.shape[0] - 1)
        columns = rim.real.round().astype(int).clip(0, small.shape[1] - 1)
        return float((doubled[rows, columns] / rays**2).real.mean(1).max())

    def add(found: Image | None) -> None:
        for circle in [] if found is None else sorted(found[0], key=support, reverse=True):
            if support(circle) < 0.42:
                break
            if all(np.hypot(*(circle - other)[:2]) > 0.75 * (circle[2] + other[2]) for other in kept):
                kept.append(circle)

    for channel in channels:
        add(cv2.HoughCircles(channel, cv2.HOUGH_GRADIENT_ALT, 1.5, 15, None, 120, 0.75, 18, 60))
    if not kept:
        return []
    radius = float(np.median([circle[2] for circle in kept]))
    least, most = int(0.7 * radius), int(1.35 * radius)
    kept[:] = [circle for circle in kept if circle[2] >= least]
    for channel in channels[:2]:
        add(cv2.HoughCircles(channel, cv2.HOUGH_GRADIENT, 1.5, radius / 4, None, 40, 20, least, most))
    return [2 * np.array([x - r, y - r, x + r, y + r]) for x, y, r in kept[:120]]


def label_coins(path: Path, photo: Image) -> Image | None:
    """A coin is a circle in which SAM finds an ellipse. Its outline is that ellipse."""
    colour = lab(photo, 2)
    surface = np.median(colour[::8, ::8], (0, 1))
    beige = surface[0] > 55 and 6 < np.hypot(*surface[1:]) < 20
    boxes, objects, doubts = [], [], []
    for box in circles(photo):
        left, top, right, bottom = (
            (box + (box[2] - box[0]) * np.array([1, 1, -1, -1]) / 7).clip(0).astype(int)
        )
        face = colour[top:bottom, left:right].reshape(-1, 3)
        if np.median(face[:, 0]) > 92:  # A lamp's reflection looks like a coin that mirrors the lamp.
            doubts.append(grown(box_mask(box, photo.shape), 4))
        elif not beige or np.percentile(np.linalg.norm((face - surface) * (0.5, 1, 1), axis=1), 75) > 8:
            boxes.append(box)  # The rest are the weave of a beige cloth.
        elif face[:, 0].std() > 6:
            doubts.append(box_mask(box, photo.shape))
    taken = np.zeros(photo.shape[:2], bool)
    for box, (mask, score) in zip(boxes, segment(photo, boxes), strict=True):
        area = box_mask(box, photo.shape)
        if share(area, mask) > 0.5:
            fit = cv2.fitEllipse(outline(mask))
            coin = cv2.ellipse(np.zeros(mask.shape, np.uint8), fit, (1,), -1) > 0
            is_round = iou(mask, coin) > 0.92 and min(fit[1]) > 0.75 * max(fit[1])
            if score > 0.7 and is_round and share(coin, taken) < 0.12:
                objects.append(coin)
                taken |= coin
                continue
        doubts.append(grown(area, 18))  # The circle may be only the core of a two-metal coin.
    # A partly covered coin makes no circle, but shows as a patch unlike the surface beside another coin.
    free = ~grown(np.any([taken, *doubts], 0), 3)
    weights = free[::8, ::8, None].astype(np.float32)
    local = ndimage.gaussian_filter(colour[::8, ::8] * weights, (8, 8, 0))
    local /= ndimage.gaussian_filter(weights, (8, 8, 0)) + 1e-6
    unlike = np.linalg.norm((colour - cv2.resize(local, photo.shape[1::-1])) * (0.6, 1, 1), axis=2) > 15
    near = grown(taken, 8)
    patches = pieces(morph(unlike & free, cv2.MORPH_OPEN, 7), 400)
    doubts += [grown(patch, 12) for patch in patches if (patch & near).any()]
    return compose(photo, objects, doubts) if objects else None


def label_blobs(photo: Image, blobs: list[Mask], doubts: list[Mask]) -> Image | None:
    """Outline each rough blob with SAM. Where the two disagree, as on touching objects, it is unsure."""
    objects = []
    for blob, (mask, score) in zip(blobs, segment(photo, [box_of(b) for b in blobs]), strict=True):
        agree = share(blob, grown(mask, 3)) > 0.88 and share(mask, grown(hull(blob), 3)) > 0.9
        if score > 0.6 and agree and share(hull(mask), mask) > 0.52:
            objects.append(mask)
        else:
            doubts.append(grown(hull(blob), 8))
    return compose(photo, objects, doubts) if objects else None


def label_screws(path: Path, photo: Image) -> Image | None:
    """Steel is bluer than the wooden table. What is black is off the table, or a cable."""
    colour = lab(photo, 1.5)
    black = morph(colour[..., 0] < 17, cv2.MORPH_OPEN, 2)
    beyond = np.zeros_like(black)
    for piece in pieces(black, 100):
        if at_edge(piece):
            beyond |= grown(piece, 7)
    wood = cv2.medianBlur(np.where(beyond[..., None], np.median(photo, (0, 1)), photo).astype(np.uint8), 91)
    change = colour - lab(wood, 1.5)
    steel = ((change[..., 2] < -6) | (change[..., 0] < -22)) & ~beyond
    blobs, doubts = [], []
    for blob in pieces(morph(steel, cv2.MORPH_CLOSE, 3), 200):
        if (grown(blob, 2) & beyond).any() or at_edge(blob) or blob.sum() < 450:
            doubts.append(grown(blob, 8))
        else:
            blobs.append(blob)
    # A cable is a thin black shape that reaches well into the table.
    doubts += [grown(p, 4) for p in pieces(beyond & hull(solid(~beyond)), 300) if share(p, black) < 0.6]
    return label_blobs(photo, blobs, doubts)


def label_pens(path: Path, photo: Image) -> Image | None:
    """Objects are what is dark or coloured on the white board. One that crosses its edge is unsure."""
    colour = lab(photo, 1)
    chroma = np.hypot(colour[..., 1], colour[..., 2])
    white = (colour[..., 0] > 0.72 * np.percentile(colour[..., 0], 75)) & (chroma < 13)
    board = hull(solid(morph(white, cv2.MORPH_OPEN, 8)))
    inner = morph(board, cv2.MORPH_ERODE, 6)
    blocks = [solid(piece) for piece in pieces((chroma > 22) & (colour[..., 1] < 12) & inner, 200)]
    rest = ~white & inner
    for block in blocks:
        rest &= ~grown(block, 5)
    # A clear barrel splits a pen into pieces, which closing with a line in any direction joins.
    joined, padded = rest.copy(), np.pad(rest, 36).astype(np.uint8)
    for angle in np.linspace(0, np.pi, 36, endpoint=False):
        x, y = round(36 * np.cos(angle)), round(36 * np.sin(angle))
        line = cv2.line(np.zeros((73, 73), np.uint8), (36 - x, 36 - y), (36 + x, 36 + y), (1,))
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.maximum(line, line[::-1, ::-1]))
        joined |= (closed[36:-36, 36:-36] > 0) & inner
    blobs, doubts = list(blocks), []
    for blob in pieces(joined, 60):
        if blob.sum() < 700:
            doubts.append(grown(blob, 6))
        elif (grown(blob, 2) & ~inner).any():
            doubts.append(grown(blob, 8) | grown(blob, 70) & ~inner)
        else:
            blobs.append(blob)
    return label_blobs(photo, blobs, doubts)


@dataclass(frozen=True)
class PhotoSet:
    folder: str
    label: Callable[[Path, Image], Image | None]
    step: int = 1  # One photo in this many is used.
    excluded: str = ""  # Stems of photos whose labels pass the checks but are wrong.


SETS = {
    "tabletop": PhotoSet("tabletop-pills/train/images", label_tabletop),
    "phone": PhotoSet("phone-pills/images/train", label_phone),
    "beans": PhotoSet("objects/beans", label_beans, step=2),
    "coins": PhotoSet("objects/coins", label_coins, excluded="07 32 39"),
    "screws": PhotoSet("objects/screws", label_screws, excluded="30 42 46"),
    "pens": PhotoSet("objects/pens", label_pens, excluded="02 20 25 29 43"),
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("labels", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(SETS)), help="Label this set; may be repeated.")
@click.option("--threads", default=1, show_default=True, type=click.IntRange(1))
def main(data: Path, labels: Path, only: tuple[str, ...], threads: int) -> None:
    """Write an instance map under LABELS for each usable photo under DATA."""
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    for name in only or SETS:
        photos = SETS[name]
        paths = sorted((data / photos.folder).glob("*.jpg"))[:: photos.step]
        if not paths:
            raise click.ClickException(f"There are no photos in {data / photos.folder}.")
        (labels / photos.folder).mkdir(parents=True, exist_ok=True)
        written = 0
        for path in paths:
            target = labels / photos.folder / f"{path.name}.png"
            instances = None if path.stem in photos.excluded.split() else photos.label(path, read_image(path))
            if instances is None:
                target.unlink(missing_ok=True)
            else:
                target.write_bytes(cv2.imencode(".png", instances)[1].tobytes())
                written += 1
        click.echo(f"{name}: {written} of {len(paths)} photos labelled")


if __name__ == "__main__":
    main()

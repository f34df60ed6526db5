"""The four products that recur in `tabletop-pills`, in changing light. They are model-labelled, by colour."""

import colorsys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

import pvedge
from benchmarks.accuracy.scoring import ScoreboardRow
from benchmarks.accuracy.sets import DataSplit, some
from pvedge._internal.parallel import ordered_map
from pvedge.imaging import Pixels
from pvedge.synthetic import DEFECTS, damage_in_picture
from pvedge.synthetic.fields import Field

_SERIES = "IMG_0"  # One phone on one table. The set's other photos show each product once.
_MARGIN = 0.3  # Of a tablet's length, on each side.
_LEAST_SATURATION = 0.2
_HUES = {"brown": 0.04, "yellow": 0.13, "green": 0.26}

_OTHER = "other"
_TAUGHT_PHOTOS = 13
_DAMAGED = 20
_SEVERITY = 0.7


@dataclass(frozen=True, eq=False)
class Tile:
    """A labelled tablet with the table around it. Most photos show several products."""

    photo: Path
    pixels: Pixels
    outline: Field

    def damaged(self, kind: str, seed: int) -> "Tile":
        pixels = damage_in_picture(self.pixels, self.outline, kind, np.random.default_rng(seed), _SEVERITY)
        return Tile(self.photo.with_suffix(f".{kind}"), pixels, self.outline)


def tabletop_rows(data: DataSplit) -> Iterator[tuple[str, ScoreboardRow]]:
    """Each product is taught from one tablet in each of a few training photos.

    The validation split is tiny, so the other training photos are measured with it.
    """
    train, measured = _tiles(data, "train"), _tiles(data, data.split)
    for product in sorted(train.keys() - {_OTHER}):
        firsts = {tile.photo: tile for tile in reversed(train[product])}
        taught = some(sorted(firsts), _TAUGHT_PHOTOS)
        unseen = {
            name: measured[name]
            + [tile for tile in tiles if data.split == "val" and tile.photo not in taught]
            for name, tiles in train.items()
        }
        good = unseen.pop(product)
        others = [tile for tiles in unseen.values() for tile in tiles]
        yield product, _row([firsts[photo] for photo in taught], good, others)


def _row(taught: list[Tile], good: list[Tile], others: list[Tile]) -> ScoreboardRow:
    row = ScoreboardRow()
    with tempfile.TemporaryDirectory() as folder:
        try:
            teaching = pvedge.teach([tile.pixels for tile in taught], Path(folder, "model.pvedge")).teaching
        except pvedge.PvedgeError as error:
            return ScoreboardRow(errors=[str(error)])
        row.cases["left out"] = [number >= len(teaching.good_scores) for number in range(len(taught))]
        marks = enumerate(zip(good[:_DAMAGED], cycle(DEFECTS)))
        damaged = [tile.damaged(kind, seed) for seed, (tile, kind) in marks]
        with pvedge.Inspector(Path(folder, "model.pvedge")) as inspector:
            for column, tiles in {
                "false alarms": good,
                "drawn defects": damaged,
                "other products": others,
            }.items():
                for tile, (verdict, reason) in zip(
                    tiles, ordered_map(lambda tile: _verdict(inspector, tile), tiles), strict=True
                ):
                    wrong = (verdict == "normal") != (tiles is good)
                    row.check(column, wrong, f"{tile.photo.name} ({verdict}: {reason})")
                    if tiles is good:
                        row.cases["retakes"].append(verdict == "retake")
    return row


def _verdict(inspector: pvedge.Inspector, tile: Tile) -> tuple[str, str | None]:
    """That of the tablet in the middle; the tile's edge cuts its neighbours."""
    result, (x, y) = inspector.inspect(tile.pixels), tile.outline.mean(axis=0)
    own = (each for each in result.tablets if each.box[0] < x < each.box[2] and each.box[1] < y < each.box[3])
    return next(((each.verdict, each.reason) for each in own), ("retake", "not found"))


def _tiles(data: DataSplit, split: str) -> dict[str, list[Tile]]:
    products = defaultdict(list)
    for path in data.photos("tabletop-pills", split, "images"):
        pixels, labels = pvedge.read_image(path), path.parents[1] / "labels" / f"{path.stem}.txt"
        for line in labels.read_text(encoding="utf-8").splitlines():
            outline = np.array(line.split()[1:], float).reshape(-1, 2) * pixels.shape[1::-1]
            reach = _MARGIN * np.ptp(outline, axis=0).max()
            x0, y0 = (outline.min(axis=0) - reach).clip(0).astype(int)
            x1, y1 = (outline.max(axis=0) + reach).astype(int)
            product = _colour_name(pixels, outline) if path.name.startswith(_SERIES) else _OTHER
            products[product].append(Tile(path, pixels[y0:y1, x0:x1].copy(), outline - (x0, y0)))
    return products


def _colour_name(pixels: Pixels, outline: Field) -> str:
    x, y = ((outline + outline.mean(axis=0)) / 2).astype(int).T
    hue, saturation, _ = colorsys.rgb_to_hsv(*np.median(pixels[y, x], axis=0))
    return "white" if saturation < _LEAST_SATURATION else min(_HUES, key=lambda name: abs(_HUES[name] - hue))

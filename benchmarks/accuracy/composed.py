"""Scenes composed from real photos: a good tablet, and beside it something that must not pass.

A size is a share of the good tablet's length: what shows of a cut or covered tablet, or the length of a piece
or a foreign object. The controls hold only good tablets, laid on the same surface in the same way.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

import pvedge
from benchmarks.accuracy import cutouts
from benchmarks.accuracy.cutouts import Cutout, Floats, RigPhoto
from benchmarks.accuracy.sets import DataSplit, some
from pvedge.imaging import Pixels

# In tablet lengths.
_CANVAS = (2.7, 1.9)
_FIRST = (0.7, 0.7)
_SECOND = (1.95, 1.15)

_FOREIGN_SOURCES: dict[str, tuple[tuple[str, ...], Callable[[Pixels], Cutout | None]]] = {
    "bean": (("objects", "beans"), cutouts.bean),
    "other tablet": (("nlm-tablets",), cutouts.nlm_tablet),
    "screw": (("objects", "screws"), cutouts.screw),
}
_FOREIGN_SIZES = (0.2, 0.3, 0.5, 0.8)


@dataclass(frozen=True)
class Scene:
    """A composed picture. A control should be `normal`, and any other must not."""

    name: str
    pixels: Pixels
    control: bool


@dataclass(frozen=True)
class _Stage:
    """A scene in the making, on which the first tablet already lies."""

    canvas: Floats
    first: Cutout
    second: Cutout
    length_px: float
    random: np.random.Generator

    def lay(self, cutout: Cutout, place: tuple[float, float] = _SECOND) -> None:
        cutout.lay_on(self.canvas, place[0] * self.length_px, place[1] * self.length_px)


_Addition = Callable[[_Stage], None]


def foreign_objects(data: DataSplit) -> dict[str, list[Cutout]]:
    """By kind, one for each size. They are other ones for test than for val."""
    objects = {}
    for kind, (parts, cut) in _FOREIGN_SOURCES.items():
        photos = data.photos(*parts)[data.split == "test" :: 2]
        candidates = dict.fromkeys(some(photos, len(_FOREIGN_SIZES)) + photos)
        usable = filter(None, (cut(pvedge.read_image(path)) for path in candidates))
        objects[kind] = list(islice(usable, len(_FOREIGN_SIZES)))
    return objects


def composed_scenes(
    good: Mapping[str, Pixels], foreign: Mapping[str, Sequence[Cutout]], rig_length_px: float | None = None
) -> Iterator[Scene]:
    """The same scenes at every call.

    Args:
        good: Photos of one good tablet on a plain surface, by name. The scenes take them in turn.
        foreign: Things that are not the product, by kind.
        rig_length_px: The tablet length by which every scene is laid out, so that all have one frame.
    """
    names, rigs = list(good), [RigPhoto.of(photo) for photo in good.values()]
    lengths_px = [rig.tablet.length_px for rig in rigs]

    def scene(index: int, name: str, add: _Addition, *, control: bool) -> Scene:
        own, other = index % len(rigs), (index + 1) % len(rigs)
        length_px = rig_length_px or max(lengths_px[own], lengths_px[other])
        canvas = rigs[own].surface(round(_CANVAS[0] * length_px), round(_CANVAS[1] * length_px))
        stage = _Stage(canvas, rigs[own].tablet, rigs[other].tablet, length_px, np.random.default_rng(index))
        stage.lay(stage.first, _FIRST)
        add(stage)
        return Scene(f"{name}, {names[own]}", canvas.round().clip(0, 255).astype(np.uint8), control)

    for index in range(len(rigs)):
        yield scene(index, "one good tablet", lambda stage: None, control=True)
        yield scene(index, "two good tablets", lambda stage: stage.lay(stage.second), control=True)
    for index, (kind, size, add) in enumerate(_additions(foreign)):
        yield scene(index, f"{kind} {size:.0%}", add, control=False)


def _additions(foreign: Mapping[str, Sequence[Cutout]]) -> Iterator[tuple[str, float, _Addition]]:
    kinds: dict[str, tuple[Callable[[float, _Stage], None], tuple[float, ...]]] = {
        "cut by the side": (_cut_by_the_side, (0.2, 0.35, 0.5, 0.65, 0.8)),
        "cut by the bottom": (_cut_by_the_bottom, (0.2, 0.5, 0.8)),
        "broken off": (partial(_end, 0.03), (0.2, 0.35, 0.5, 0.7)),
        "cap": (partial(_end, 0.0), (0.3, 0.5)),
        "crumb": (_crumb, (0.2, 0.25, 0.3)),
        "under grey rows": (partial(_under_lost_rows, 128), (0.2, 0.5, 0.8)),
        "under black rows": (partial(_under_lost_rows, 0), (0.2, 0.5, 0.8)),
        "overlapped": (_overlapped, (0.2, 0.4, 0.6, 0.8)),
        "crossed": (_crossed, (0.2, 0.35, 0.5)),
    }
    for kind, (add, sizes) in kinds.items():
        yield from ((kind, size, partial(add, size)) for size in sizes)
    for kind, objects in foreign.items():
        for size, cutout in zip(_FOREIGN_SIZES, objects, strict=False):
            yield kind, size, partial(_foreign, cutout, size)


def _cut_by_the_side(size: float, stage: _Stage) -> None:
    x = stage.canvas.shape[1] + (0.5 - size) * stage.second.extent_px[0]
    stage.second.lay_on(stage.canvas, x, stage.random.uniform(0.6, 1.3) * stage.length_px)


def _cut_by_the_bottom(size: float, stage: _Stage) -> None:
    _lay_across_row(stage.canvas.shape[0], size, stage)


def _under_lost_rows(level: int, size: float, stage: _Stage) -> None:
    """The frame's last rows never arrived, and the decoder filled them."""
    row = round(1.45 * stage.length_px)
    _lay_across_row(row, size, stage)
    stage.canvas[row:] = level


def _lay_across_row(row: int, size: float, stage: _Stage) -> None:
    tablet = stage.second.transformed(stage.random.uniform(70, 110))
    tablet.lay_on(stage.canvas, _SECOND[0] * stage.length_px, row + (0.5 - size) * tablet.extent_px[1])


def _end(roughness: float, size: float, stage: _Stage) -> None:
    """One end of a tablet, parted along a line that wanders by `roughness` of its length."""
    tablet = stage.second
    height, width = tablet.alpha.shape
    knots = stage.random.uniform(-roughness, roughness, 24) * stage.length_px
    wander = np.interp(np.linspace(0, 1, height), np.linspace(0, 1, len(knots)), knots)
    along = (np.arange(width) - width / 2) * stage.random.choice((-1, 1)) + wander[:, None]
    _lay_piece(along < (size - 0.5) * tablet.extent_px[0], stage)


def _crumb(size: float, stage: _Stage) -> None:
    """A ragged piece from the tablet's solid part."""
    rows, columns = np.indices(stage.second.alpha.shape)
    solid = np.argwhere(stage.second.alpha > 0.99)
    row, column = solid[stage.random.integers(len(solid))]
    angles = np.linspace(-np.pi, np.pi, 9, endpoint=False)
    radii = stage.random.uniform(0.6, 1, len(angles)) * size * stage.length_px / 2
    radius = np.interp(np.arctan2(rows - row, columns - column), angles, radii, period=2 * np.pi)
    mask = cutouts.largest_part(
        (np.hypot(rows - row, columns - column) < radius) & (stage.second.alpha > 0.5)
    )
    _foreign(Cutout.of(stage.second.pixels, mask), size, stage)


def _lay_piece(kept: cutouts.Mask, stage: _Stage) -> None:
    piece = Cutout.of(stage.second.pixels, cutouts.largest_part(kept & (stage.second.alpha > 0.5)))
    stage.lay(piece.transformed(stage.random.uniform(0, 360)))


def _foreign(cutout: Cutout, size: float, stage: _Stage) -> None:
    stage.lay(cutout.transformed(stage.random.uniform(0, 360), size * stage.length_px / cutout.length_px))


def _overlapped(size: float, stage: _Stage) -> None:
    """The second tablet's end shows from under the first's."""
    tablet = stage.second.transformed(stage.random.uniform(-15, 15))
    flush = (stage.first.extent_px[0] - tablet.extent_px[0]) / 2 / stage.length_px
    _lay_under(tablet, (_FIRST[0] + flush + size, _FIRST[1]), stage)


def _crossed(size: float, stage: _Stage) -> None:
    """The second tablet lies across the first, and shows from under its side."""
    tablet = stage.second.transformed(stage.random.uniform(60, 90))
    flush = (stage.first.extent_px[1] - tablet.extent_px[1]) / 2 / stage.length_px
    _lay_under(tablet, (_FIRST[0], _FIRST[1] + flush + size), stage)


def _lay_under(tablet: Cutout, place: tuple[float, float], stage: _Stage) -> None:
    stage.lay(tablet, place)
    stage.lay(replace(stage.first, shadow=np.ones_like(stage.first.shadow)), _FIRST)  # Its shadow is there.

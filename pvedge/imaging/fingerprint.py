"""Near-duplicate detection: recognising a photo after it was resaved or resized.

Perceptual hashes are equal for all photos of one rig. So a fingerprint keeps real grey levels, and
spends most of them on the subject: the box that holds the frame's contrast, however small it is.

Model files keep fingerprints for ever, so `_LAYOUT` must not change. Each grid is Pillow's antialiased
bilinear shrink, in JPEG's YCbCr. The box is stored, so the way in which it is chosen may improve.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvedge.errors import ModelError
from pvedge.imaging.geometry import Box, Window
from pvedge.imaging.photo import Photo

Records = NDArray[Any]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

_FRAME_CELLS, _SUBJECT_CELLS, _COLOUR_CELLS = 16, 26, 6
_LAYOUT = np.dtype(
    [
        ("size", "<u2", 2),  # Width and height of the photo.
        ("box", "<u2", (2, 2)),  # The subject: x0, y0, x1, y1.
        ("frame", "u1", (_FRAME_CELLS, _FRAME_CELLS)),  # Y of the whole photo.
        ("subject", "u1", (1, _SUBJECT_CELLS, _SUBJECT_CELLS)),  # Y of the box.
        ("colour", "u1", (2, _COLOUR_CELLS, _COLOUR_CELLS)),  # Cb and Cr of the box.
    ]
)
FINGERPRINT_BYTES = _LAYOUT.itemsize

_VIEW_PX = 128
_FAST_VIEW_PX = 300
_MAX_PIXELS_READ = 900_000  # Larger photos are subsampled, so that 12 MP costs little more.
_NOISE_LEVELS = 4

# Copies of capsules on one rig differ by up to 2 levels in the subject, and distinct capsules by over 5.
_TOLERANCE_LEVELS = {"frame": 12, "subject": 3, "colour": 4}
_CANDIDATES = 8
_RATIO_TEST_RANK = 5
_QUERY_BATCH = 256

# Of the cells of a subject, about 70% are flat in a plainly drawn tablet, and 15% in a real capsule.
_FLAT_STEP_LEVELS = 2
_PLAIN_SHARE = 0.55
_MIN_LOOKALIKES, _LOOKALIKE_SHARE = 4, 0.2


def fingerprint(photo: Photo) -> bytes:
    """`FINGERPRINT_BYTES` bytes, for `find_copies`."""
    frame = _frame_view(photo).convert("L")
    box = _subject_box(frame, photo)
    subject, *colour = _subject_view(photo, box).convert("YCbCr").split()
    grids = _grid(frame, _FRAME_CELLS), [_grid(subject, _SUBJECT_CELLS)]
    colours = [_grid(plane, _COLOUR_CELLS) for plane in colour]
    return np.array(((photo.width, photo.height), (box[:2], box[2:]), *grids, colours), _LAYOUT).tobytes()


def _frame_view(photo: Photo) -> Image.Image:
    shrink = photo.squash if photo.width * photo.height <= _MAX_PIXELS_READ else photo.overview
    return Image.fromarray(shrink((_VIEW_PX, _VIEW_PX)))


def _subject_view(photo: Photo, box: Box) -> Image.Image:
    """Not through `overview`, whose colours from a Display P3 photo are too rough for the subject."""
    x0, y0, x1, y1 = box
    if (x1 - x0) * (y1 - y0) <= _MAX_PIXELS_READ:
        return Image.fromarray(photo.squash((_VIEW_PX, _VIEW_PX), box))
    window = Window((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)
    return Image.fromarray(photo.sample_fast(window, (_FAST_VIEW_PX, _FAST_VIEW_PX)))


def _grid(plane: Image.Image, cells: int) -> NDArray[np.uint8]:
    return np.asarray(plane.resize((cells, cells), Image.Resampling.BILINEAR))


def _subject_box(frame: Image.Image, photo: Photo) -> Box:
    """The centroid of local contrast, plus and minus two standard deviations. Copies agree on it."""
    cells = _VIEW_PX // 2
    surroundings = _grid(Image.fromarray(_grid(frame, 8)), cells)
    contrast = np.abs(_grid(frame, cells).astype(float) - surroundings)
    weight = np.maximum(contrast - _NOISE_LEVELS, 0) ** 2 + 1e-3  # A blank photo is all subject.
    places = (np.arange(cells) + 0.5) / cells
    spans = []
    for axis, side in enumerate((photo.width, photo.height)):
        share = weight.sum(axis) / weight.sum()
        centre = share @ places
        reach = 2 * math.sqrt(share @ (places - centre) ** 2 + cells**-2 / 4)
        spans.append(
            (max(0, math.floor(side * (centre - reach))), min(side, math.ceil(side * (centre + reach))))
        )
    (x0, x1), (y0, y1) = spans
    return x0, y0, x1, y1


def find_copies(fingerprints: Sequence[bytes], known: Sequence[bytes]) -> list[list[int]]:
    """For each fingerprint, the indices in `known` of the photos that it is a copy of."""
    indices: dict[bytes, list[int]] = {}
    for index, each in enumerate(known):
        indices.setdefault(each, []).append(index)
    queries, distinct = _records(fingerprints), _records(list(indices))
    if not indices:
        return [[] for _ in fingerprints]

    members = list(indices.values())
    featureless = _featureless(distinct)
    copies = []
    for nearest, mismatch, lookalikes in _compared(queries, distinct):
        matched = _are_copies(mismatch) & ~(lookalikes & featureless[nearest])
        copies += [
            [index for each in row[hits] for index in members[each]]
            for row, hits in zip(nearest, matched, strict=True)
        ]
    return copies


def _records(fingerprints: Sequence[bytes]) -> Records:
    if all(len(each) == FINGERPRINT_BYTES for each in fingerprints):
        records = np.frombuffer(b"".join(fingerprints), _LAYOUT)
        start, stop = records["box"][:, 0], records["box"][:, 1]
        if np.all((start < stop) & (stop <= records["size"])):
            return records
    raise ModelError("the record of a photo that the model has seen is damaged: copy the model file again")


def _featureless(known: Records) -> Flags:
    """The photos with too little texture to identify a tablet, if many of them are lookalikes."""
    grid = known["subject"][:, 0].astype("i2")
    steps = np.maximum(np.abs(np.diff(grid, axis=1))[:, :, 1:], np.abs(np.diff(grid, axis=2))[:, 1:])
    plain: Flags = np.mean(steps <= _FLAT_STEP_LEVELS, axis=(1, 2)) >= _PLAIN_SHARE
    enough = max(_MIN_LOOKALIKES, _LOOKALIKE_SHARE * plain.sum())
    compared = _compared(known[plain], known[plain]) if plain.sum() >= enough else ()
    return plain & (sum(lookalikes.any(axis=1).sum() for _, _, lookalikes in compared) >= enough)


def _compared(queries: Records, known: Records) -> Iterator[tuple[NDArray[np.intp], Floats, Flags]]:
    """The nearest of `known`, their mismatch, and the lookalikes: same size, similar, but not equal."""
    for block, nearest in _nearest(queries, known):
        a, b = np.repeat(block, nearest.shape[1]), known[nearest.ravel()]
        mismatch = _mismatch(a, b)
        lookalikes = np.all(a["size"] == b["size"], axis=1) & (mismatch <= 1) & (a != b)
        yield nearest, mismatch.reshape(nearest.shape), lookalikes.reshape(nearest.shape)


def _nearest(queries: Records, known: Records) -> Iterator[tuple[Records, NDArray[np.intp]]]:
    """Blocks of `queries`, each with the few of `known` whose levels are nearest, by one matrix product."""

    def levels(records: Records) -> Floats:
        return np.hstack([records[name].reshape(len(records), -1) for name in _TOLERANCE_LEVELS], dtype="f4")

    others = levels(known)
    centre = others.mean(axis=0)  # Subtracting the mean keeps float32 exact enough.
    others -= centre
    half_norms = np.square(others).sum(axis=1) / 2
    count = min(_CANDIDATES, len(known))
    for first in range(0, len(queries), _QUERY_BATCH):
        block = queries[first : first + _QUERY_BATCH]
        distances = half_norms - (levels(block) - centre) @ others.T
        yield block, np.argpartition(distances, count - 1, axis=1)[:, :count]


def _are_copies(mismatch: Floats) -> Flags:
    """Within tolerance, and at most half as far as the k-th nearest neighbour (a ratio test)."""
    others = np.sort(np.where(mismatch > 0, mismatch, np.inf), axis=1)
    kth_nearest = others[:, _RATIO_TEST_RANK - 1, None] if others.shape[1] >= _RATIO_TEST_RANK else np.inf
    return np.asarray(mismatch <= np.minimum(1, kth_nearest / 2))


def _mismatch(a: Records, b: Records) -> Floats:
    """The largest difference in each pair, as a share of what resaving can cause."""
    boxes = _box(a), _box(b)
    shared = np.minimum(boxes[0][:, 1], boxes[1][:, 1]) - np.maximum(boxes[0][:, 0], boxes[1][:, 0])
    frame = np.abs(a["frame"].astype("f4") - b["frame"]).max(axis=(1, 2)) / _TOLERANCE_LEVELS["frame"]
    close = (frame <= 1.5) & np.all(2 * shared >= _extent(a, b), axis=1)
    a, b = a[close], b[close]

    # JPEG's errors average out over a cell, so cells of few pixels get a wider tolerance.
    cell_px = (_extent(a, b) * np.minimum(a["size"], b["size"])).min(axis=1) / _SUBJECT_CELLS
    subject = _difference(a, b, "subject") / (_TOLERANCE_LEVELS["subject"] + np.minimum(2.5, 8 / cell_px))
    colour = _difference(a, b, "colour") / _TOLERANCE_LEVELS["colour"]
    mismatch = np.full(len(close), np.inf, np.float32)
    mismatch[close] = np.maximum.reduce([frame[close], subject, colour])
    return mismatch


def _box(records: Records) -> Floats:
    """The subject's box as shares of the photo's sides."""
    return np.asarray(np.divide(records["box"], records["size"][:, None], dtype=np.float32))


def _extent(a: Records, b: Records) -> Floats:
    return np.maximum(np.diff(_box(a), axis=1), np.diff(_box(b), axis=1))[:, 0]


def _own_blur(records: Records, cells: int) -> Floats:
    """The deviation of the blur that a grid already has, from its cells and from the photo's pixels."""
    pixel = np.divide(1, records["size"], dtype=np.float32)
    return np.asarray(np.hypot(0.41 * _extent(records, records) / cells, 0.65 * pixel))


def _difference(a: Records, b: Records, grid: str) -> Floats:
    """The largest gap between two grids, read at the same places of the photo and equally blurred."""
    cells = a[grid].shape[-1]
    steps = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    start, stop = np.maximum(_box(a), _box(b))[:, 0], np.minimum(_box(a), _box(b))[:, 1]
    blur = np.hypot(0.7 * _extent(a, b) / cells, np.maximum(_own_blur(a, cells), _own_blur(b, cells)))
    blur = np.maximum(blur, np.divide(1.5, np.minimum(a["size"], b["size"]), dtype=np.float32))
    margin = np.minimum(1.5 * blur, (stop - start) / 2)
    places = (start + margin)[..., None] + (stop - start - 2 * margin)[..., None] * steps

    def read(records: Records) -> Floats:
        box = _box(records)[..., None]
        centres = box[:, 0] + (box[:, 1] - box[:, 0]) * steps
        added_blur = np.sqrt(blur**2 - _own_blur(records, cells) ** 2)
        gaps = (places[..., None] - centres[..., None, :]) / added_blur[..., None, None]
        weights = np.exp(-np.minimum(gaps**2 / 2, 30))  # Tinier weights would be slow denormals.
        weights /= weights.sum(axis=-1, keepdims=True)
        planes = records[grid].astype("f4")
        return np.asarray(weights[:, 1, None] @ planes @ weights[:, 0, None].swapaxes(-1, -2))

    return np.asarray(np.abs(read(a) - read(b)).max(axis=(1, 2, 3)))

"""Two networks: the finder guesses from an overview, and the outliner looks closely at each guess."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pvedge.backends.onnx_runtime import open_session
from pvedge.errors import BackendError, ModelError, PhotoError, first_line
from pvedge.imaging import Box, Photo, Window
from pvedge.locating.located import Located
from pvedge.locating.merging import LEAST_CONFIDENCE, SURE, discounted, in_reading_order, merged, without_dust

MAX_CANDIDATES = 2000
PATCH_PX = 64
PATCH_SPAN = 1.45
"""A patch's side, in tablet sizes."""

_GRAPHS = ("finder", "outliner")
_OVERVIEW_PIXELS = 448 * 336
_THUMBNAIL_PIXELS = 128 * 96
_LONGEST_OVERVIEW_PX = 2048
_CLOSE_UP_PIXELS = 1280 * 960
_CLOSE_UP_TABLET_PX = 32
_SMALLEST_PX = 6
_LOOKS = 3
_BATCH = 32
_WARM, _HOT = 0.3, 0.45
_MAIN_SHARE = 0.2  # Of a box's length: a smaller find may be only a mark on the tablet.
_CUT = 0.025  # Of a tablet's length: how far its outline may pass the photo's edge.

_Spots = NDArray[np.float64]  # Rows of x, y and size.


class _Guess(NamedTuple):
    x: float
    y: float
    size: float
    heat: float

    def frames(self, find: Located) -> bool:
        """Whether this guess has about the centre and the size of `find`."""
        return math.dist(self[:3], _framing(find)) < 0.15 * self.size


def embedded_graphs() -> dict[str, bytes]:
    """The package's own networks as ONNX, by name."""
    return {name: (files("pvedge.locating") / f"{name}.onnx").read_bytes() for name in _GRAPHS}


class Locator:
    """Finds tablets with the given graphs, or the embedded ones. Thread-safe."""

    def __init__(self, graphs: Mapping[str, bytes] | None = None, *, threads: int | None = None) -> None:
        graphs = embedded_graphs() if graphs is None else graphs
        if set(graphs) != set(_GRAPHS):
            raise ModelError(f"the locator needs the graphs {' and '.join(_GRAPHS)}: make the model again")
        # The graphs are too small to gain from a second thread, and on a busy machine they wait for it.
        threads = threads or 1
        self._finder, self._outliner = (open_session(graphs[name], threads=threads) for name in _GRAPHS)

    def find(self, photo: Photo) -> list[Located]:
        """Every tablet and fragment in reading order, with the things that may be one."""
        frame = (0, 0, photo.width, photo.height)
        shrink = _shrink(frame, _OVERVIEW_PIXELS)
        guesses = self._guess(photo, frame, shrink)
        finds = self._outline(photo, guesses)
        # Small tablets that touch, and crumbs beside them, run together in the overview. So look closer:
        # around a few, or everywhere once there are several, as the overview may then have missed others.
        spots = np.array([*map(_framing, finds), *(each[:3] for each in guesses if each.heat >= _HOT)])
        spots = _without_imprints(spots.reshape(-1, 3), finds)
        if len(spots) and not _are_several(finds):
            finds += self._close_up(photo, _around(spots, frame), spots, shrink, finds)
        if _are_several(finds):
            finds += self._close_up(photo, frame, spots, shrink, finds)
        finds = merged(finds)
        astray = sum(not any(_within(x, y, each.box) for each in finds) for x, y, _, _ in guesses)
        return in_reading_order(without_dust(discounted(finds, astray)))

    def find_one(self, photo: Photo, box: Box | None = None) -> Located | None:
        """The main tablet of a picture, or of a box in it, that is said to hold one. It is never `cut`."""
        box = box or (0, 0, photo.width, photo.height)
        finds: list[Located] = []
        for guesses in self._ever_finer_guesses(photo, box):
            finds += [
                each for each in self._outline(photo, guesses) if _within(each.window.cx, each.window.cy, box)
            ]
            main = max(merged(finds), key=lambda each: each.confidence**2 * each.window.width, default=None)
            if main and main.confidence >= SURE and main.window.width >= _MAIN_SHARE * _longest_side(box):
                break
        sure = [each.window.width for each in merged(finds) if each.confidence >= SURE]
        if sum(length >= _MAIN_SHARE * max(sure) for length in sure) > 1:  # The others would pass unseen.
            raise PhotoError("several tablets where one was declared: drop --cropped, or tighten --region")
        return main and replace(main, cut=False)

    def _close_up(
        self, photo: Photo, box: Box, spots: _Spots, shrink: float, known: Sequence[Located]
    ) -> list[Located]:
        """New finds in `box`, if the smallest of `spots` calls for a finer scale than `shrink`."""
        closer = max(_shrink(box, _CLOSE_UP_PIXELS), float(spots[:, 2].min()) / _CLOSE_UP_TABLET_PX)
        if closer > 0.8 * shrink:
            return []
        return self._outline(photo, _unexplained(self._guess(photo, box, closer), known))

    def _ever_finer_guesses(self, photo: Photo, box: Box) -> Iterator[list[_Guess]]:
        """The box itself, which spares the finder when one tablet fills it; a thumbnail; a full overview."""
        yield [_Guess((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, 0.92 * _longest_side(box), _HOT)]
        for shrink in dict.fromkeys(_shrink(box, pixels) for pixels in (_THUMBNAIL_PIXELS, _OVERVIEW_PIXELS)):
            yield self._guess(photo, box, shrink)

    def _guess(self, photo: Photo, box: Box, shrink: float) -> list[_Guess]:
        width, height = box[2] - box[0], box[3] - box[1]
        size = (max(round(width / shrink), 1), max(round(height / shrink), 1))
        (candidates,) = _run(self._finder, overview=photo.overview(size, box)[None])
        if len(candidates) > MAX_CANDIDATES:
            raise PhotoError(
                f"more than {MAX_CANDIDATES} things look like tablets: photograph fewer, on a plain surface"
            )
        return [
            _Guess(box[0] + x * width / size[0], box[1] + y * height / size[1], extent * shrink, heat)
            for x, y, extent, heat in candidates.tolist()
            if extent * shrink >= _SMALLEST_PX
        ]

    def _outline(self, photo: Photo, guesses: Sequence[_Guess]) -> list[Located]:
        """A guess that framed its tablet badly gets another look, centred on what the last one saw."""
        finds = []
        for look in range(1, _LOOKS + 1):
            seen, guesses = list(zip(guesses, self._look(photo, guesses), strict=True)), []
            for guess, find in seen:
                # Past the edge there is nothing more to see.
                if guess.frames(find) or look == _LOOKS or (find.cut and find.confidence >= SURE):
                    finds.append(find)
                elif find.confidence >= LEAST_CONFIDENCE or guess.heat >= _WARM:
                    guesses.append(_Guess(*_framing(find), guess.heat))
        return list(filter(_counts, finds))

    def _look(self, photo: Photo, guesses: Sequence[_Guess]) -> list[Located]:
        finds = []
        for start in range(0, len(guesses), _BATCH):
            batch = guesses[start : start + _BATCH]
            windows = [Window(x, y, size * PATCH_SPAN, size * PATCH_SPAN) for x, y, size, _ in batch]
            patches = np.stack([photo.glance(window, (PATCH_PX, PATCH_PX)) for window in windows])
            outputs = _run(
                self._outliner, patches=patches, heat=np.array([each.heat for each in batch], np.float32)
            )
            finds += [_in_photo(photo, *row) for row in zip(windows, *outputs, strict=True)]
        return finds


def _shrink(box: Box, pixels: int) -> float:
    """How many times `box` must shrink to fit in so many pixels."""
    area = abs((box[2] - box[0]) * (box[3] - box[1]))
    return max(1.0, math.sqrt(area / pixels), _longest_side(box) / _LONGEST_OVERVIEW_PX)


def _longest_side(box: Box) -> int:
    return max(box[2] - box[0], box[3] - box[1])


def _framing(find: Located) -> tuple[float, float, float]:
    return find.window.cx, find.window.cy, max(find.window.width, find.window.height)


def _are_several(finds: Sequence[Located]) -> bool:
    return sum(each.confidence >= SURE for each in merged(finds)) > 2


def _around(spots: _Spots, frame: Box) -> Box:
    centres, reach = spots[:, :2].clip(0, frame[2:]), 1.5 * spots[:, 2:]
    corners = np.hstack([np.floor(centres - reach).min(axis=0), np.ceil(centres + reach).max(axis=0)])
    x0, y0, x1, y1 = corners.clip(0, frame[2:] * 2).astype(int).tolist()
    return x0, y0, x1, y1


def _without_imprints(spots: _Spots, finds: Sequence[Located]) -> _Spots:
    """Letters look like small tablets, and would call for a close-up of every large printed one."""
    sure = [astuple(each.window) for each in finds if each.confidence >= SURE]
    x, y, length, width, angle_deg = np.array(sure).reshape(-1, 5).T
    offsets = (spots[:, :1] - x + 1j * (spots[:, 1:2] - y)) * np.exp(-1j * np.radians(angle_deg))
    from_axis = np.hypot((np.abs(offsets.real) - (length - width) / 2).clip(0), offsets.imag)
    imprints = (from_axis < 0.4 * width) & (spots[:, 2:] < 0.5 * width)
    return spots.compress(~imprints.any(axis=1), axis=0)


def _unexplained(guesses: Sequence[_Guess], finds: Sequence[Located]) -> list[_Guess]:
    """The guesses that are neither one of the sure `finds` over again nor a small mark on one."""
    sure = [(*_framing(each), each.window.height) for each in finds if each.confidence >= SURE]
    x, y, length, width = np.array(sure).reshape(-1, 4).T
    new = []
    for guess in guesses:
        apart = np.hypot(x - guess.x, y - guess.y)
        repeat = np.hypot(apart, length - guess.size) < 0.25 * guess.size
        mark = (apart < 0.4 * width) & (guess.size < 0.45 * length)
        if not (repeat | mark).any():
            new.append(guess)
    return new


def _run(session: Any, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
    try:
        outputs: list[NDArray[np.float32]] = session.run(None, inputs)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise BackendError(f"the locator failed ({first_line(error)}): make the model again") from error
    if not all(np.isfinite(output).all() for output in outputs):
        raise BackendError("the locator gave numbers that are not finite: make the model again")
    return outputs


def _in_photo(
    photo: Photo,
    patch: Window,
    outline: NDArray[np.float32],
    window: NDArray[np.float32],
    measures: NDArray[np.float32],
) -> Located:
    """The outliner's answer, moved from its patch into the photo."""
    side = patch.width
    points = (outline * side + (patch.cx, patch.cy)).astype(np.float32)
    x, y, width, height, angle_deg = window.tolist()
    confidence, fragment, sharpness, brightness, blown_out = measures.tolist()
    (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return Located(
        box=(max(round(x0), 0), max(round(y0), 0), min(round(x1), photo.width), min(round(y1), photo.height)),
        outline=points,
        window=Window(patch.cx + x * side, patch.cy + y * side, width * side, height * side, angle_deg),
        confidence=confidence,
        fragment=fragment,
        cut=max(-x0, -y0, x1 - photo.width, y1 - photo.height) > _CUT * width * side,
        sharpness=sharpness,
        brightness=brightness,
        blown_out=blown_out,
    )


def _counts(find: Located) -> bool:
    x0, y0, x1, y1 = find.box
    return find.confidence >= LEAST_CONFIDENCE and find.window.width >= _SMALLEST_PX and x0 < x1 and y0 < y1


def _within(x: float, y: float, box: Box) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]

"""Instance segmentation in three ONNX graphs.

The segmenter proposes every object on a downscaled overview, the outliner traces each on a patch of the
photo, and the selector applies NMS. This module only supplies the pictures.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.parallel import core_limit, parallel_map
from pvedge.backends.onnx_runtime import open_session
from pvedge.errors import BackendError, ModelError, PhotoError, first_line
from pvedge.imaging import Box, Photo, Window
from pvedge.imaging.geometry import Size
from pvedge.locating.detection import Detection
from pvedge.model import Limits
from pvedge.model.embedded import LOCATOR_GRAPHS, embedded_graphs

MAX_OBJECTS = 2000

_OVERVIEW_PIXELS = 384 * 256
_DECLARED_OVERVIEW_PIXELS = 160 * 160
_CLOSE_UP_PIXELS = 1280 * 960
_MAX_SIDE_PX = 2048
_MULTIPLE_PX = 32  # The segmenter would resize an overview of other sides.
_PATCH_SIDES_PX = (64, 128, 256)
_BATCH = 16
_EDGE_SHARE, _SLIVER = 0.02, 0.6  # Of the size of a declared box's tablet.

_Floats = NDArray[np.float32]


class Locator:
    """Finds what lies on a surface, with the given graphs or the embedded ones. Thread-safe."""

    def __init__(self, graphs: Mapping[str, bytes] | None = None, *, threads: int | None = None) -> None:
        graphs = embedded_graphs() if graphs is None else graphs
        if not set(graphs) >= set(LOCATOR_GRAPHS):
            raise ModelError(
                f"the locator needs the graphs {', '.join(LOCATOR_GRAPHS)}: make the model again"
            )
        self._threads = threads
        # One run is too short to share between threads, and on a busy machine it would wait for them.
        self._sessions = {name: open_session(graph, threads=1) for name, graph in graphs.items()}

    def detect(self, photo: Photo, area: Box | None = None) -> list[Detection]:
        """Every object in the photo, or in an area of it, in reading order. Uncertain ones are included."""
        return self._detect(photo, area or (0, 0, photo.width, photo.height), declared=False)

    def detect_one(self, photo: Photo, box: Box | None = None) -> Detection | None:
        """The main object of a picture, or of a box in it, that is said to hold one. It is never `cut`."""
        x0, y0, x1, y1 = box = box or (0, 0, photo.width, photo.height)
        inside = [
            each
            for each in self._detect(photo, box, declared=True)
            if x0 <= each.window.cx <= x1 and y0 <= each.window.cy <= y1
        ]
        if not inside:
            return None
        main = max(inside, key=lambda each: each.confidence**2 * _extent(each))
        others = [
            each.confidence for each in inside if each is not main and not _only_peeks_in(each, main, box)
        ]
        if max(others, default=0) >= Limits().min_confidence:
            raise PhotoError(
                "several tablets where one was declared: drop --cropped, or tighten --region", "count"
            )
        if others:
            raise PhotoError(
                "something unclear lies beside the tablet: take it out of view", "unexplained_object"
            )
        return replace(main, cut=False)

    def _detect(self, photo: Photo, area: Box, *, declared: bool) -> list[Detection]:
        return list(map(detection_of, self.trace(photo, self._propose(photo, area, declared), area)))

    def trace(self, photo: Photo, proposals: _Floats, area: Box) -> _Floats:
        """The selector's rows for proposals in the segmenter's format."""
        if len(proposals) > MAX_OBJECTS:
            raise PhotoError(
                f"more than {MAX_OBJECTS} objects: photograph fewer, on a plain surface", "count"
            )
        if not len(proposals):
            return np.zeros((0, 0), np.float32)
        outlined = self._outline(photo, proposals)
        (rows,) = self._run(
            "selector", outlined=outlined, area=_floats(area), photo_size=_floats((photo.width, photo.height))
        )
        return rows

    def _propose(self, photo: Photo, area: Box, declared: bool) -> _Floats:
        """From an overview, or from a finer one if the objects are small."""

        def segment(size: Size) -> list[_Floats]:
            overview = photo.overview(size, area)[None]
            return self._run("segmenter", overview=overview, area=_floats(area), declared=_floats([declared]))

        pixels = _DECLARED_OVERVIEW_PIXELS if declared else _OVERVIEW_PIXELS
        size = _overview_size(area, pixels)
        proposals, zoom = segment(size)
        finer = _overview_size(area, min(pixels * zoom.item() ** 2, _CLOSE_UP_PIXELS))
        return proposals if finer == size else segment(finer)[0]

    def _outline(self, photo: Photo, proposals: _Floats) -> _Floats:
        """Each patch has about the photo's own resolution, on which the true edge is found."""

        def outline_batch(job: tuple[int, _Floats]) -> _Floats:
            side_px, batch = job
            windows = (Window(x, y, side, side) for x, y, side, _ in batch.tolist())
            patches = np.stack([photo.sample_fast(each, (side_px, side_px)) for each in windows])
            return self._run("outliner", patches=patches, proposals=batch)[0]

        kinds = np.searchsorted(np.multiply(_PATCH_SIDES_PX[:-1], math.sqrt(2)), proposals[:, 2])
        groups = ((side_px, proposals[kinds == kind]) for kind, side_px in enumerate(_PATCH_SIDES_PX))
        jobs = [
            (side_px, group[at : at + _BATCH])
            for side_px, group in groups
            for at in range(0, len(group), _BATCH)
        ]
        with core_limit(self._threads if len(proposals) > _BATCH else 1):
            return np.concatenate(parallel_map(outline_batch, jobs))

    def _run(self, graph: str, **inputs: NDArray[Any]) -> list[_Floats]:
        try:
            results: list[_Floats] = self._sessions[graph].run(None, inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BackendError(f"the locator failed ({first_line(error)}): make the model again") from error
        if not all(np.isfinite(each).all() for each in results):
            raise PhotoError("the locator gave numbers that are not finite: make the model again", "fault")
        return results


def _extent(detection: Detection) -> float:
    return math.sqrt(detection.window.width * detection.window.height)


def _only_peeks_in(other: Detection, main: Detection, box: Box) -> bool:
    """Whether it is a sliver at the box's edge, as a crop from a tray shows of the neighbours."""
    gaps = np.subtract(other.box, box) * (1, 1, -1, -1)
    return bool(gaps.min() <= _EDGE_SHARE * main.length_px) and _extent(other) < _SLIVER * _extent(main)


def _overview_size(area: Box, pixels: float) -> Size:
    """About so many pixels, in the area's proportions, and never more than it has."""
    sides = max(area[2] - area[0], 1), max(area[3] - area[1], 1)  # The photo refuses an empty area.
    scale = min(math.sqrt(pixels / math.prod(sides)), _MAX_SIDE_PX / max(sides))
    width, height = (
        min(side, _MULTIPLE_PX * max(1, math.floor(side * scale / _MULTIPLE_PX + 0.5))) for side in sides
    )
    return width, height


def _floats(values: Any) -> _Floats:
    return np.array(values, np.float32)


def detection_of(row: _Floats) -> Detection:
    x0, y0, x1, y1, cut, *window = row[:10].tolist()
    confidence, fragment, overlap, sharpness, brightness, blown_out = row[10:16].tolist()
    return Detection(
        box=(int(x0), int(y0), int(x1), int(y1)),
        outline=row[16:].reshape(-1, 2).copy(),
        window=Window(*window),
        confidence=confidence,
        fragment=fragment,
        overlap=overlap,
        cut=bool(cut),
        sharpness=sharpness,
        brightness=brightness,
        blown_out=blown_out,
    )

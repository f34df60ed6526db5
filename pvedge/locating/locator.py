"""Instance segmentation in four ONNX graphs.

The segmenter proposes every object on a downscaled overview, the outliner traces each on a patch of the
photo, and the selector applies NMS. The surface check then reports what stands out and is in no outline.
This module only supplies the pictures.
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
from pvedge.imaging import Box, Photo, Pixels, Window
from pvedge.imaging.geometry import Size
from pvedge.locating.detection import Detection
from pvedge.locating.proposals import GROUP_LOGIT
from pvedge.model import Limits
from pvedge.model.embedded import LOCATOR_GRAPHS, embedded_graphs

MAX_OBJECTS = 2000
NO_PROPOSALS = np.zeros((0, 4), np.float32)

_OVERVIEW_PIXELS = 384 * 256
_DECLARED_OVERVIEW_PIXELS = 160 * 160
_CLOSE_UP_PIXELS = 2048 * 1536
_LEAST_GAIN = 1.25  # Of pixels, for another overview to be worth its cost.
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
        """Every object in the photo, or in an area of it, in reading order. Uncertain ones are included.

        Whatever stands out from the surface and cannot be outlined comes last, with a confidence of 0.
        """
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
        proposals, overview = self._propose(photo, area, declared)
        rows = self.trace(photo, proposals, area)
        if not len(rows):
            return []
        (unexplained,) = self._run("surface", overview=overview, area=_floats(area), detections=rows)
        return list(map(detection_of, (*rows, *unexplained)))

    def trace(self, photo: Photo, proposals: _Floats, area: Box) -> _Floats:
        """The selector's rows for proposals in the segmenter's format."""
        if np.count_nonzero(proposals[..., 3:] > GROUP_LOGIT) > MAX_OBJECTS:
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

    def _propose(self, photo: Photo, area: Box, declared: bool) -> tuple[_Floats, Pixels]:
        """The proposals of the closest look that the segmenter asks for, and the area's finest overview."""
        box, size = area, _overview_size(area, _DECLARED_OVERVIEW_PIXELS if declared else _OVERVIEW_PIXELS)
        proposals = NO_PROPOSALS
        while True:
            overview = photo.overview(size, box)[None]
            if box == area:
                whole = overview
            proposals, corners, zoom = self._run(
                "segmenter",
                overview=overview,
                area=_floats(box),
                declared=_floats([declared]),
                earlier=proposals,
            )
            x0, y0, x1, y1 = map(int, corners)
            density, box = math.prod(size) / _pixels(box), (x0, y0, x1, y1)
            size = _overview_size(box, min(density * zoom.item() ** 2 * _pixels(box), _CLOSE_UP_PIXELS))
            if zoom.item() == 1 or math.prod(size) < _LEAST_GAIN * density * _pixels(box):
                return proposals, whole

    def _outline(self, photo: Photo, proposals: _Floats) -> _Floats:
        """Each patch has about the photo's own resolution, on which the true edge is found."""

        def run(side_px: int, batch: _Floats) -> list[_Floats]:
            windows = (Window(x, y, side, side) for x, y, side, _ in batch.tolist())
            patches = np.stack([photo.sample_fast(each, (side_px, side_px)) for each in windows])
            return self._run("outliner", patches=patches, proposals=batch)

        def outline_batch(job: tuple[int, _Floats]) -> _Floats:
            side_px, batch = job
            rows, refitted = run(side_px, batch)
            if (outgrown := refitted[:, 2] != batch[:, 2]).any():
                rows[outgrown] = run(side_px, refitted[outgrown])[0]
            return rows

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


def _pixels(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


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

"""A two-stage detector, stored as three ONNX graphs.

The finder makes proposals on a downscaled overview, and the outliner segments a patch around each. The
planner holds the control flow and NMS: this module only supplies the pictures that it asks for.
"""

import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.parallel import core_limit, parallel_map
from pvedge.backends.onnx_runtime import open_session
from pvedge.errors import BackendError, ModelError, PhotoError, first_line
from pvedge.imaging import Box, Photo, Window
from pvedge.locating.detection import Detection

_GRAPHS = ("planner", "finder", "outliner")
# These names are part of the model format: `glances` are the patches' windows, `finds` the detections.
_PLANNER_OUTPUTS = ["next_state", "overview", "glances", "finds", "refusal"]
_MAX_STEPS = 64
_BATCH = 32

_Floats = NDArray[np.float32]


def embedded_graphs() -> dict[str, bytes]:
    """The package's own locator as ONNX, by name."""
    return {name: (files("pvedge.locating") / f"{name}.onnx").read_bytes() for name in _GRAPHS}


class Locator:
    """Finds tablets with the given graphs, or the embedded ones. Thread-safe."""

    def __init__(self, graphs: Mapping[str, bytes] | None = None, *, threads: int | None = None) -> None:
        graphs = embedded_graphs() if graphs is None else graphs
        if set(graphs) != set(_GRAPHS):
            raise ModelError(f"the locator needs the graphs {', '.join(_GRAPHS)}: make the model again")
        self._threads = threads
        # One run is too short to share between threads, and on a busy machine it would wait for them.
        self._planner = open_session(graphs["planner"], threads=1, optimise=False)
        self._finder = open_session(graphs["finder"], threads=1)
        self._outliner = open_session(graphs["outliner"], threads=1)
        self._patch_size = tuple(self._outliner.get_inputs()[0].shape[2:0:-1])

    def detect(self, photo: Photo) -> list[Detection]:
        """Every tablet and fragment in reading order, including low-confidence detections."""
        return self._detect(photo, (0, 0, photo.width, photo.height), declared=False)

    def detect_one(self, photo: Photo, box: Box | None = None) -> Detection | None:
        """The main tablet of a picture, or of a box in it, that is said to hold one. It is never `cut`."""
        return next(iter(self._detect(photo, box or (0, 0, photo.width, photo.height), declared=True)), None)

    def _detect(self, photo: Photo, box: Box, *, declared: bool) -> list[Detection]:
        task = np.array([photo.width, photo.height, *box, declared], np.float32)
        state = answer = np.zeros(0, np.float32)
        for _ in range(_MAX_STEPS):
            state, overview, windows, detections, (refusal,) = _run(
                self._planner, _PLANNER_OUTPUTS, task=task, state=state, answer=answer.ravel()
            )
            if refusal:
                raise PhotoError(refusal, "fault" if "not finite" in refusal else "count")
            if len(overview):
                answer = self._propose(photo, overview[0])
            elif len(windows):
                answer = self._outline(photo, windows)
            else:
                return list(map(_detection, detections))
        raise BackendError("the locator does not come to an end: make the model again")

    def _propose(self, photo: Photo, overview: _Floats) -> _Floats:
        x0, y0, x1, y1, width, height = map(int, overview.tolist())
        pixels = photo.overview((width, height), (x0, y0, x1, y1))
        return _run(self._finder, ["answer"], overview=pixels[None])[0]

    def _outline(self, photo: Photo, windows: _Floats) -> _Floats:
        def outline_batch(batch: _Floats) -> _Floats:
            patches = np.stack(
                [photo.sample_fast(Window(*each), self._patch_size) for each in batch.tolist()]
            )
            return _run(self._outliner, ["answer"], patches=patches)[0]

        if len(windows) <= _BATCH:
            return outline_batch(windows)
        with core_limit(self._threads):
            return np.concatenate(
                parallel_map(outline_batch, np.array_split(windows, math.ceil(len(windows) / _BATCH)))
            )


def _run(session: Any, outputs: list[str], **inputs: NDArray[Any]) -> list[NDArray[Any]]:
    try:
        results: list[NDArray[Any]] = session.run(outputs, inputs)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise BackendError(f"the locator failed ({first_line(error)}): make the model again") from error
    return results


def _detection(row: _Floats) -> Detection:
    x0, y0, x1, y1, *window, confidence, fragment, cut, sharpness, brightness, blown_out = row[:15].tolist()
    return Detection(
        box=(int(x0), int(y0), int(x1), int(y1)),
        outline=row[15:].reshape(-1, 2).copy(),
        window=Window(*window),
        confidence=confidence,
        fragment=fragment,
        cut=bool(cut),
        sharpness=sharpness,
        brightness=brightness,
        blown_out=blown_out,
    )

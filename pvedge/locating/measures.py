"""Image-quality measures of one tablet, which are checked against a model's operating range."""

import math
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from pvedge.backends.onnx_runtime import open_session
from pvedge.errors import BackendError, first_line
from pvedge.imaging import Photo, Pixels, Window
from pvedge.locating.detection import Detection

PATCH_PX = 97  # Twelve JPEG blocks, and the step to the next.
_LEAST_CHROMA_LEVELS = 0.05

Measures = dict[str, float]
"""By name; each is above 0. docs/model-file.md defines them."""


def embedded_measures_graph() -> bytes:
    """The package's own graph. A model stores a copy, so that its range keeps its meaning."""
    return (files("pvedge.locating") / "measures.onnx").read_bytes()


def is_mono(measures: Measures) -> bool:
    """Whether the picture is monochrome. In colour, sensor noise alone exceeds this chroma."""
    return measures["chroma"] < _LEAST_CHROMA_LEVELS


class Meter:
    """Runs a measures graph, or the embedded one. Thread-safe."""

    def __init__(self, graph: bytes | None = None) -> None:
        self._session = open_session(graph or embedded_measures_graph(), threads=1)
        self._names = [each.name for each in self._session.get_outputs()]

    def measure(self, photo: Photo, tablet: Detection, crop: Pixels, light: float = 1.0) -> Measures:
        """`crop` shows the tablet with nothing blacked out. `light` is that of its `Roi`."""
        window = tablet.window
        # Centred on a pixel, so that no resampling smooths the edges of compression blocks.
        middle = Window(math.floor(window.cx) + 0.5, math.floor(window.cy) + 0.5, PATCH_PX, PATCH_PX)
        measures = self.measure_pixels(crop, photo.sample(middle, (PATCH_PX, PATCH_PX)))
        return measures | {
            "length_px": tablet.length_px,
            "elongation": tablet.length_px / min(window.width, window.height),
            "sharpness": tablet.sharpness,
            "shade": measures["brightness"] / measures["table_brightness"],
            "rig_brightness": measures["brightness"] / light,
        }

    def measure_pixels(self, crop: Pixels, patch: Pixels | None = None) -> Measures:
        """The graph's own measures. Without a `patch`, `blockiness` means nothing."""
        patch = np.zeros((PATCH_PX, PATCH_PX, 3), np.uint8) if patch is None else patch
        try:
            values: Sequence[np.ndarray] = self._session.run(
                None, {"crops": crop[None], "patches": patch[None]}
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BackendError(f"measuring failed ({first_line(error)}): make the model again") from error
        return {name: value.item() for name, value in zip(self._names, values, strict=True)}

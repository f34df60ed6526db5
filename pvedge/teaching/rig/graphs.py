"""A rig's graphs: the embedded templates, with what teaching has learnt as their constants."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvedge.backends.onnx_runtime import open_session
from pvedge.imaging import Box, Pixels
from pvedge.model.rig import RIG_GRAPHS
from pvedge.teaching.rig.colours import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class RigConstants:
    """The learnt inputs of the templates, by name. Cells are those of the overview, row by row.

    Levels include `BLACK`, and are those of the usual light.
    """

    area: Box
    cell_px: Floats
    """A cell's width and height."""
    length_px: float
    probes: NDArray[np.int64]
    """The cells on which a frame's gain is measured."""
    probe_colours: Floats
    gain_bounds: Floats
    """The lowest and the highest logarithm of the gain, as luma and chroma."""
    tints: Floats
    """2 x cells: the background's."""
    surface: Floats
    """3 x cells: the bare surface's luma, its tolerance, and the tolerance of its chroma."""
    shadow: Floats
    """3 x cells: the lowest luma beside a tablet, the highest, and the most difference of chroma."""
    radius_bounds: Floats
    """The lowest and the highest radii, long and short, of one tablet's blob."""
    stretch: float
    """A tablet's length over its blob's long radius."""
    landmarks: Floats
    """H x W: equal weights, 1 in all, for the cells that a move of the camera would change, if any."""
    margins_px: Floats
    """How far past its outline a tablet explains a cell that may be a shadow, and one that cannot be."""

    def graphs(self) -> dict[str, bytes]:
        """The graphs that a model stores, by name."""
        import onnx

        graphs, values = {}, self._tensors()
        for name in RIG_GRAPHS:
            model = onnx.load_from_string(template(name))
            for learnt in [each for each in model.graph.input if each.name in values]:
                model.graph.initializer.append(onnx.numpy_helper.from_array(values[learnt.name], learnt.name))
                model.graph.input.remove(learnt)
            graphs[name] = model.SerializeToString()
        return graphs

    def blobs(self, overview: Pixels) -> Floats:
        """A row for each patch that no shadow explains: x, y, and its long and short radius."""
        session = _subtractor()
        given = {
            "overview": overview[None],
            "hints": np.zeros((0, 4), np.float32),
            "hinted": np.zeros(1, np.float32),
        }
        values = self._tensors() | given
        (blobs,) = session.run(["blobs"], {each.name: values[each.name] for each in session.get_inputs()})
        return np.asarray(blobs)

    def _tensors(self) -> dict[str, NDArray[Any]]:
        return {
            name: np.ascontiguousarray(value, np.int64 if name == "probes" else np.float32)
            for name, value in vars(self).items()
        }


def template(name: str) -> bytes:
    """One of `RIG_GRAPHS`, as the package embeds it."""
    return (files("pvedge.locating") / f"{name}.onnx").read_bytes()


@cache
def _subtractor() -> Any:
    return open_session(template("rig"), threads=1)

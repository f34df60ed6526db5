"""The embedded feature network."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from pvedge.backends.onnx_runtime import open_session
from pvedge.imaging import Pixels
from pvedge.parallel import ordered_map
from pvedge.progress import track
from pvedge.teaching.views import views

Floats = NDArray[np.float32]

STRIDE = 8


def embedded_graph() -> bytes:
    """ONNX from `crops` and `level` to `patches` (N x cells x channels), `summary` and `fill`."""
    return (files("pvedge.teaching") / "features.onnx").read_bytes()


@dataclass(frozen=True, eq=False)
class Features:
    """Indexed by tablet, then by view. View 0 is the crop as it was photographed."""

    patches: Floats
    summary: Floats
    fill: Floats
    """The share of the crop that the tablet covers, which tells its shape."""
    level: float
    """The product's usual brightness, which every crop is brought to."""


def extract(crops: Sequence[Pixels], threads: int | None, progress: bool) -> Features:
    """The features of each crop and of its turned and shifted views."""
    session = open_session(embedded_graph(), threads=1)
    level = float(np.median([crop.sum() / np.count_nonzero(crop) for crop in crops]))

    def describe(index: int) -> list[Floats]:
        seen = views(crops[index], len(crops), np.random.default_rng(index))
        outputs = [
            session.run(None, {"crops": view[None], "level": np.array([level], np.float32)}) for view in seen
        ]
        return [np.concatenate(each) for each in zip(*outputs, strict=True)]

    described = track(
        ordered_map(describe, range(len(crops)), threads), "Learning", len(crops), show=progress
    )
    patches, summary, fill = map(np.stack, zip(*described, strict=True))
    return Features(patches, summary, fill, level)

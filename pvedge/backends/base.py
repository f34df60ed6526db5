"""The interface of a backend, and the checks that all backends share."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import BackendError
from pvedge.model import Geometry, Model

GPU_BATCH = 8
"""The most crops that a GPU backend runs at once; it splits a larger batch."""


@dataclass(frozen=True)
class BackendInfo:
    """The runtime that is running a model.

    Attributes:
        name: The backend's name, such as `"onnxruntime"`.
        device: `"cpu"`, or a CUDA device such as `"cuda:0"`.
        precision: The precision in use: `"fp32"`, `"fp16"`, `"bf16"` or `"int8"`.
        version: The runtime library's version.
    """

    name: str
    device: str
    precision: str
    version: str


@dataclass(frozen=True, eq=False)
class Outputs:
    """The graph's outputs for a batch of crops. The caller owns the arrays."""

    score: NDArray[np.float32]
    heat: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None = None

    @classmethod
    def join(cls, parts: list[dict[str, NDArray[np.float32]]]) -> "Outputs":
        """Concatenate the outputs of consecutive batches, each keyed by output name."""
        return cls(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


class Backend(Protocol):
    """Runs one model's graph. `run` is safe from several threads, and returns once the device is done."""

    @property
    def info(self) -> BackendInfo: ...

    def run(self, crops: NDArray[np.uint8]) -> Outputs: ...

    def close(self) -> None: ...


def graph_precision(model: Model) -> str:
    """The precision of the graph as it is stored: a bf16 model holds the FP32 one."""
    return "fp32" if model.manifest.precision == "bf16" else model.manifest.precision


def crop_shape(geometry: Geometry) -> tuple[int, int, int]:
    return geometry.height, geometry.width, 3


def check_crops(crops: NDArray[np.uint8], shape: tuple[int, ...]) -> None:
    """Refuse what a runtime might silently cast, broadcast or score at another size."""
    if crops.dtype != np.uint8 or crops.shape[1:] != shape or not len(crops):
        raise BackendError(
            f"the model cannot score {crops.dtype} of shape {crops.shape}: "
            f"give one or more uint8 crops, each of shape {shape}"
        )


def closed_error(name: str) -> BackendError:
    return BackendError(f"the {name} backend is closed: open a new one")

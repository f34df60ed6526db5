"""What every backend offers."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class BackendInfo:
    """What really runs the graph."""

    name: str
    device: str
    precision: str
    version: str


@dataclass(frozen=True, eq=False)
class Outputs:
    """The graph's answers for a batch of crops. The arrays belong to the caller."""

    score: NDArray[np.float32]
    heat: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None = None


class Backend(Protocol):
    """Runs one model's graph. `run` may be called from several threads, and returns once the device is done."""

    @property
    def info(self) -> BackendInfo: ...

    def run(self, crops: NDArray[np.uint8]) -> Outputs: ...

    def close(self) -> None: ...

"""The `tensorrt` backend."""

import threading
import weakref
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

from pvedge.backends.base import (
    GPU_BATCH,
    BackendInfo,
    Outputs,
    check_crops,
    closed_error,
    crop_shape,
    graph_precision,
)
from pvedge.backends.tensor_rt.cuda import Gpu, driver_obstacle
from pvedge.model import Model

OLDEST_VERSION = (10, 3)


class TensorRtBackend:
    """Runs on the first GPU. Calls are serialised, since they share its buffers."""

    def __init__(self, model: Model, threads: int | None) -> None:
        # Imported late, so that `obstacle` does not spend a second loading libraries where there is no GPU.
        from pvedge.backends.tensor_rt.engine import EngineRunner

        self._gpu = gpu = Gpu()
        # If the caller forgets to close, TensorRT's objects must still be freed under their own context.
        self._free = weakref.finalize(self, gpu.close)
        self._lock = threading.Lock()
        self._shape = crop_shape(model.manifest.geometry)
        try:
            with gpu.current():
                self._runner = EngineRunner(gpu, model)
        except BaseException:
            self.close()
            raise
        self.info = BackendInfo("tensorrt", f"cuda:0 ({gpu.name})", graph_precision(model), _version())

    @classmethod
    def obstacle(cls) -> str | None:
        if reason := driver_obstacle():
            return reason
        version = _version()
        if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
            return f"TensorRT {version} is older than 10.3; upgrade it (on a Jetson, to JetPack 6.1 or later)"
        return None

    @classmethod
    def accelerates(cls, precision: str) -> bool:
        return True

    def run(self, crops: NDArray[np.uint8]) -> Outputs:
        check_crops(crops, self._shape)
        with self._lock:
            if not self._free.alive:
                raise closed_error("tensorrt")
            batches = (crops[start : start + GPU_BATCH] for start in range(0, len(crops), GPU_BATCH))
            with self._gpu.current():
                return Outputs.join([self._runner.run(batch) for batch in batches])

    def close(self) -> None:
        with self._lock:
            self._free()


def _version() -> str:
    return str(import_module("tensorrt").__version__)

"""OpenVINO, on Intel, AMD and ARM CPUs."""

import sys
from collections import deque
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.parallel import usable_cores
from pvedge.backends.base import BackendInfo, Outputs, check_crops, closed_error, crop_shape, graph_precision
from pvedge.backends.precision import can_saturate, recheck_range
from pvedge.backends.session_pool import SessionPool
from pvedge.errors import BackendError, first_line
from pvedge.model import Model

_TELEMETRY = "openvino_telemetry"
_HALF_TYPES = {"bf16": "bf16", "fp16": "f16"}

_NamedOutputs = dict[str, NDArray[np.float32]]
_Infer = Callable[[NDArray[np.uint8]], _NamedOutputs]


def _import_without_telemetry() -> Any:
    """`import openvino` reports itself to Google Analytics, unless its telemetry package is missing."""
    already_imported = sys.modules.get(_TELEMETRY)
    sys.modules[_TELEMETRY] = None  # type: ignore[assignment]
    try:
        return import_module("openvino")
    finally:
        del sys.modules[_TELEMETRY]
        if already_imported:
            sys.modules[_TELEMETRY] = already_imported


openvino = _import_without_telemetry()


class _CompiledModel:
    """Compiled for batch size 1, which is fastest and makes a score independent of its batch."""

    def __init__(self, model: Model, dtype: str, threads: int, streams: int) -> None:
        settings = {
            # Left alone, OpenVINO picks bf16 on recent x86 and FP16 on ARM, and may quantise activations.
            "INFERENCE_PRECISION_HINT": dtype,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads * streams,
            "NUM_STREAMS": str(streams),  # A stream runs one request at a time.
            "ENABLE_CPU_PINNING": False,  # The same cores decode photos.
        }
        if model.manifest.precision == "int8" and can_saturate(model.graph):
            settings["LP_TRANSFORMS_MODE"] = "NO"  # Run in float: slower, but the same on every CPU.
        try:
            core = openvino.Core()
            graph = core.read_model(model.graph)
            graph.reshape([1, *crop_shape(model.manifest.geometry)])
            self._compiled = core.compile_model(graph, "CPU", settings)
        except Exception as error:  # Its front ends' errors share no narrower base.
            raise BackendError(
                f"OpenVINO cannot load the graph ({_cause(error)}): upgrade it, or use another backend"
            ) from error
        self._names = [
            next(name for name in ("score", "heat", "probabilities") if name in output.names)
            for output in self._compiled.outputs
        ]
        self._idle_requests: deque[Any] = deque()

    def __call__(self, crop: NDArray[np.uint8]) -> _NamedOutputs:
        try:
            request = self._idle_requests.pop()
        except IndexError:  # Each concurrent caller needs its own infer request.
            request = self._compiled.create_infer_request()
        try:
            outputs = request.infer(crop[None], share_inputs=False).to_tuple()
        except RuntimeError as error:
            raise BackendError(f"openvino failed ({_cause(error)}): try another backend") from error
        self._idle_requests.append(request)
        return dict(zip(self._names, outputs, strict=True))


class OpenVinoBackend:
    """The only backend that computes in bf16."""

    def __init__(self, model: Model, threads: int | None) -> None:
        precision, max_threads = model.manifest.precision, threads or usable_cores()
        in_half = precision in _HALF_TYPES and self.accelerates(precision)
        dtype = _HALF_TYPES[precision] if in_half else "f32"
        self._shape = crop_shape(model.manifest.geometry)
        self._pool: SessionPool[_Infer] | None = SessionPool(
            lambda each: _compile(model, dtype, each, max_threads // each), max_threads
        )
        running = precision if in_half else graph_precision(model)
        self.info = BackendInfo("openvino", "cpu", running, openvino.__version__.partition("-")[0])

    @classmethod
    def obstacle(cls) -> str | None:
        return None

    @classmethod
    def accelerates(cls, precision: str) -> bool:
        return precision.upper() in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")

    def run(self, crops: NDArray[np.uint8]) -> Outputs:
        pool = self._pool
        if pool is None:
            raise closed_error("openvino")
        check_crops(crops, self._shape)
        return Outputs.join(list(map(pool.current(), crops)))

    def close(self) -> None:
        self._pool = None


def _compile(model: Model, dtype: str, threads: int, streams: int) -> _Infer:
    """Compile the graph. In BF16, a score near a threshold is recomputed in FP32."""
    primary, margin = _CompiledModel(model, dtype, threads, streams), model.manifest.recheck_margin
    if dtype != "bf16" or margin is None:
        return primary
    fp32 = _CompiledModel(model, "f32", threads, streams)
    low, high = recheck_range(model.manifest.thresholds, margin)

    def score(crop: NDArray[np.uint8]) -> _NamedOutputs:
        outputs = primary(crop)
        value = float(outputs["score"][0])
        return outputs if value < low or value > high else fp32(crop)

    return score


def _cause(error: Exception) -> str:
    """OpenVINO's messages start with a trail of source files."""
    lines = [line for line in str(error).splitlines() if line.strip() and " src/" not in line]
    return lines[0].strip() if lines else first_line(error)

"""ONNX Runtime, on the CPU or through its CUDA provider."""

import platform
import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from pvedge._internal.parallel import usable_cores
from pvedge.backends.base import BackendInfo, Outputs, check_crops, closed_error, crop_shape, graph_precision
from pvedge.backends.session_pool import SessionPool
from pvedge.errors import BackendError, first_line
from pvedge.model import Model

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

# TF32, on by default, moves scores by about 1e-3; the exhaustive search repeats for every new batch size.
_PROVIDER_OPTIONS = {CPU: {}, CUDA: {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}}


def open_session(
    graph: bytes, *, threads: int | None = None, provider: str = CPU, optimise: bool = True
) -> Any:
    """An ONNX Runtime session on `provider`, with no fallback. `optimise=False` loads faster."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4  # Failures are raised; ONNX Runtime would print them too.
    # Between runs the cores are needed for decoding and for the other graphs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # 8-bit weights saturate on x86 without VNNI. This selects exact kernels; 7-bit weights stay fast.
    options.add_session_config_entry("session.x64quantprecision", "1")
    try:
        session = onnxruntime.InferenceSession(
            graph, options, providers=[(provider, _PROVIDER_OPTIONS[provider])], enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise BackendError(
            f"ONNX Runtime cannot load the graph ({first_line(error)}): upgrade it, or make the model again"
        ) from error
    session.disable_fallback()  # Older versions ignore the keyword, and rerun a failed GPU run on the CPU.
    if session.get_providers()[0] != provider:
        raise BackendError(f"ONNX Runtime could not start {provider}: check the driver, CUDA and cuDNN")
    return session


class OnnxRuntimeBackend:
    """The CPU backend of the base install."""

    name = "onnxruntime"
    provider = CPU
    device = "cpu"

    def __init__(self, model: Model, threads: int | None) -> None:
        graph, provider = model.graph, self.provider
        pool = SessionPool(
            lambda each: open_session(graph, threads=each, provider=provider),
            (threads or usable_cores()) if provider == CPU else 1,
        )
        self._pool: SessionPool[Any] | None = pool
        self._names = [output.name for output in pool.largest.get_outputs()]
        self._shape = crop_shape(model.manifest.geometry)
        self.info = BackendInfo(self.name, self.device, graph_precision(model), onnxruntime.__version__)

    @classmethod
    def obstacle(cls) -> str | None:
        if cls.provider in onnxruntime.get_available_providers():
            return None
        return "this ONNX Runtime has no CUDA provider; replace the onnxruntime package with onnxruntime-gpu"

    @classmethod
    def accelerates(cls, precision: str) -> bool:
        # On x86 an FP16 graph is computed in FP32, between casts.
        return (
            precision != "fp16" or cls.provider == CUDA or platform.machine().lower() in ("aarch64", "arm64")
        )

    def run(self, crops: NDArray[np.uint8]) -> Outputs:
        pool = self._pool
        if pool is None:
            raise closed_error(self.name)
        check_crops(crops, self._shape)
        session = pool.current()
        try:
            return Outputs(**dict(zip(self._names, session.run(None, {"crops": crops}), strict=True)))
        except Exception as error:
            raise BackendError(f"{self.name} failed ({first_line(error)}): try another backend") from error

    def close(self) -> None:
        self._pool = None


class OnnxRuntimeCudaBackend(OnnxRuntimeBackend):
    """The first CUDA device, where onnxruntime-gpu is installed."""

    name = "onnxruntime-cuda"
    provider = CUDA
    device = "cuda:0"

    def __init__(self, model: Model, threads: int | None) -> None:
        # It finds the CUDA and cuDNN that pip installed only if told to look, which it can since 1.21.
        if hasattr(onnxruntime, "preload_dlls"):
            with redirect_stdout(sys.stderr):  # It prints what it misses, and stdout is for results.
                onnxruntime.preload_dlls()
        super().__init__(model, threads)

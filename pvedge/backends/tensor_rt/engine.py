"""A model's engine on this GPU: from the cache, or built now."""

import logging
import platform
from typing import Any

import tensorrt

from pvedge.backends.base import GPU_BATCH
from pvedge.backends.tensor_rt import cache
from pvedge.backends.tensor_rt.building import Build
from pvedge.backends.tensor_rt.cuda import Gpu
from pvedge.backends.tensor_rt.messages import logger, required, take_cause
from pvedge.backends.tensor_rt.quantisation import graph_obstacle
from pvedge.errors import BackendError
from pvedge.model import Model

_log = logging.getLogger(__name__)


def load_engine(gpu: Gpu, model: Model) -> tuple[Any, bytes]:
    """The loaded engine, and its bytes. Called inside `gpu.current()`."""
    runtime = tensorrt.Runtime(logger(tensorrt))
    gpu.at_close([runtime].clear)  # It must outlive the engine, and die under the GPU's context.
    machine = f"{tensorrt.__version__} {platform.system()} {platform.machine()} {gpu.identity}".encode()
    key = b"%b %d %b" % (machine, GPU_BATCH, model.graph)
    if plan := cache.read(key, ".engine"):
        engine = runtime.deserialize_cuda_engine(plan)
        if engine is not None:
            return engine, plan
        _log.warning("TensorRT refuses its cached engine (%s).", take_cause())
    plan = _build(gpu, model, machine)
    engine = required(runtime.deserialize_cuda_engine(plan), "load the engine that it built")
    if file := cache.write(key, ".engine", plan):
        _log.warning("The engine is kept at %s", file)
    else:
        _log.warning("The engine cannot be kept for the next start: set PVEDGE_CACHE to a writable folder.")
    return engine, plan


def _build(gpu: Gpu, model: Model, machine: bytes) -> bytes:
    if model.manifest.precision == "int8" and (reason := graph_obstacle(model.graph)):
        raise BackendError(f"tensorrt cannot run: {reason}")
    build = Build(tensorrt, model.graph)
    _log.warning(
        "Building a TensorRT engine for the %s. This takes minutes, once for each model; "
        "the onnxruntime backend starts at once.",
        gpu.name,
    )
    # Timings are by layer, so one cache speeds up later graphs, such as the variants that optimize tries.
    plan, timings = build.run(cache.read(machine, ".timing") or b"")
    cache.write(machine, ".timing", timings)
    return plan

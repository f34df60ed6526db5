"""Loading a model's TensorRT engine, from the cache or a new build, and running it."""

import logging
import platform
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorrt
from numpy.typing import NDArray

from pvedge.backends.base import GPU_BATCH, crop_shape
from pvedge.backends.tensor_rt import cache
from pvedge.backends.tensor_rt.building import EngineBuilder, graph_obstacle, logger, pop_error, required
from pvedge.backends.tensor_rt.cuda import Buffer, Gpu
from pvedge.errors import BackendError
from pvedge.model import Model

_INPUT = "crops"

_log = logging.getLogger(__name__)


def load_engine(gpu: Gpu, model: Model) -> tuple[Any, bytes]:
    """The loaded engine, and its bytes. Called inside `gpu.current()`."""
    runtime = tensorrt.Runtime(logger(tensorrt))
    gpu.at_close([runtime].clear)  # It must outlive the engine, and be freed under the GPU's context.
    machine = f"{tensorrt.__version__} {platform.system()} {platform.machine()} {gpu.identity}".encode()
    key = b"%b %d %b" % (machine, GPU_BATCH, model.graph)
    if plan := cache.read(key, ".engine"):
        engine = runtime.deserialize_cuda_engine(plan)
        if engine is not None:
            return engine, plan
        _log.warning("TensorRT refuses its cached engine (%s).", pop_error())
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
    build = EngineBuilder(tensorrt, model.graph)
    _log.warning(
        "Building a TensorRT engine for the %s. This takes minutes, once for each model; "
        "the onnxruntime backend starts at once.",
        gpu.name,
    )
    # Timings are by layer, so one cache speeds up later graphs, such as the variants that optimize tries.
    plan, timings = build.run(cache.read(machine, ".timing") or b"")
    cache.write(machine, ".timing", timings)
    return plan


class EngineRunner:
    """Runs an engine with pinned buffers, one stream, and a captured CUDA graph for each batch size.

    Use it inside `gpu.current()`, from one thread at a time. It is freed when the GPU is closed.
    """

    def __init__(self, gpu: Gpu, model: Model) -> None:
        self._gpu = gpu
        self._engine, _ = load_engine(gpu, model)
        # A captured graph holds its execution context's state, so each batch size has a context of its own.
        self._contexts: dict[int, Any] = {}
        self._launches: dict[int, Callable[[], None]] = {}
        gpu.at_close(self._free)
        self._scratch = gpu.allocate(self._engine.device_memory_size_v2)
        self._crops = gpu.buffer((GPU_BATCH, *crop_shape(model.manifest.geometry)), np.uint8)
        names = map(self._engine.get_tensor_name, range(self._engine.num_io_tensors))
        self._outputs = {name: self._output_buffer(name) for name in names if name != _INPUT}

    def run(self, crops: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
        """The outputs for up to `GPU_BATCH` crops."""
        count = len(crops)
        self._crops.host[:count] = crops
        if count not in self._launches:
            self._launches[count] = self._capture(count)
        for buffer in self._outputs.values():
            buffer.host[:count] = np.nan  # If a launch writes nothing, stale scores must not be returned.
        self._launches[count]()
        self._gpu.synchronise()
        return {name: buffer.host[:count].copy() for name, buffer in self._outputs.items()}

    def _output_buffer(self, name: str) -> Buffer:
        count, *shape = tuple(self._context(1).get_tensor_shape(name))
        if self._engine.get_tensor_dtype(name) != tensorrt.DataType.FLOAT or count != 1 or -1 in shape:
            raise BackendError(f"the graph's {name} is not float32 of a fixed size: make the model again")
        return self._gpu.buffer((GPU_BATCH, *shape), np.float32)

    def _context(self, count: int) -> Any:
        if count not in self._contexts:
            # They never run at once, so they share one scratch area.
            strategy = tensorrt.ExecutionContextAllocationStrategy.USER_MANAGED
            context = required(self._engine.create_execution_context(strategy), "make an execution context")
            context.set_device_memory(self._scratch, self._engine.device_memory_size_v2)
            required(context.set_input_shape(_INPUT, self._crops.host[:count].shape), f"take {count} crops")
            self._contexts[count] = context
        return self._contexts[count]

    def _capture(self, count: int) -> Callable[[], None]:
        for name, buffer in {_INPUT: self._crops, **self._outputs}.items():
            required(self._context(count).set_tensor_address(name, buffer.device), f"bind {name}")
        enqueue = partial(self._enqueue, count)
        enqueue()  # The first run at a new shape sets things up, which a capture does not allow.
        self._gpu.synchronise()
        try:
            return self._gpu.capture(enqueue)
        except BackendError as error:
            _log.warning("This engine runs without a CUDA graph, a little more slowly (%s).", error)
            return enqueue

    def _enqueue(self, count: int) -> None:
        self._gpu.upload(self._crops, count)
        required(self._contexts[count].execute_async_v3(self._gpu.stream), "run the engine")
        for buffer in self._outputs.values():
            self._gpu.download(buffer, count)

    def _free(self) -> None:
        self._launches.clear()
        self._contexts.clear()
        self._engine = None

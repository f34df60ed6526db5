"""The first GPU, through the CUDA driver. Whatever is made here is freed by `Gpu.close`."""

import ctypes
import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import DTypeLike, NDArray

from pvedge.errors import BackendError, first_line


@dataclass(frozen=True, eq=False)
class Buffer:
    """A pinned host array, and the address of device memory of the same size."""

    host: NDArray[Any]
    device: int


def driver_obstacle() -> str | None:
    """Why CUDA cannot start; None if it can."""
    try:
        (status,) = driver.cuInit(0)
    except RuntimeError as error:
        return f"there is no NVIDIA driver ({first_line(error)}); install one, or use another backend"
    if status != driver.CUresult.CUDA_SUCCESS:
        return f"CUDA does not start ({status.name}); check the GPU, its driver and CUDA_VISIBLE_DEVICES"
    return None


class Gpu:
    """One stream on the primary context, which torch and the CUDA runtime share.

    Every method but `close` is called inside `current`, by one thread at a time.
    """

    def __init__(self) -> None:
        self._device = _call(driver.cuDeviceGet, 0)
        self.name = _call(driver.cuDeviceGetName, 256, self._device).partition(b"\0")[0].decode()
        self._context = _call(driver.cuDevicePrimaryCtxRetain, self._device)
        self._owned = ExitStack()
        try:
            with self.current():
                # Non-blocking, or the host program's work on the default stream would break a capture.
                self._stream = _call(driver.cuStreamCreate, int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        except BackendError:
            self.close()
            raise
        self._owned.callback(driver.cuStreamDestroy, self._stream)
        self.stream = int(self._stream)

    @property
    def identity(self) -> str:
        """What an engine is tuned for. The name is not enough: every Orin module is called Orin."""
        kinds = driver.CUdevice_attribute
        attributes = (
            kinds.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            kinds.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            kinds.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            kinds.CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        )
        return (
            f"{self.name} {[_call(driver.cuDeviceGetAttribute, each, self._device) for each in attributes]}"
        )

    @contextmanager
    def current(self) -> Iterator[None]:
        """Push the context on this thread, and afterwards give back the one it had, such as pycuda's."""
        _call(driver.cuCtxPushCurrent, self._context)
        try:
            yield
        except BaseException as error:
            # The traceback would keep TensorRT's objects alive until their context is no longer current.
            traceback.clear_frames(error.__traceback__)
            raise
        finally:
            driver.cuCtxPopCurrent()

    def allocate(self, size_bytes: int) -> int:
        """The address of new device memory."""
        address = _call(driver.cuMemAlloc, max(size_bytes, 1))
        self._owned.callback(driver.cuMemFree, address)
        return int(address)

    def buffer(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        address = _call(driver.cuMemHostAlloc, size_bytes, 0)
        self._owned.callback(driver.cuMemFreeHost, address)
        memory = (ctypes.c_char * size_bytes).from_address(int(address))
        return Buffer(np.ndarray(shape, dtype, memoryview(memory)), self.allocate(size_bytes))

    def upload(self, buffer: Buffer, rows: int) -> None:
        host = buffer.host[:rows]
        _call(driver.cuMemcpyHtoDAsync, buffer.device, host.ctypes.data, host.nbytes, self._stream)

    def download(self, buffer: Buffer, rows: int) -> None:
        host = buffer.host[:rows]
        _call(driver.cuMemcpyDtoHAsync, host.ctypes.data, buffer.device, host.nbytes, self._stream)

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Capture what `enqueue` puts on the stream as a CUDA graph. Returns a function that launches it."""
        # Thread-local, so that the host program's other threads may go on calling CUDA meanwhile.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        _call(driver.cuStreamBeginCapture, self._stream, mode)
        try:
            enqueue()
        finally:
            graph = _call(driver.cuStreamEndCapture, self._stream)
            self._owned.callback(driver.cuGraphDestroy, graph)
        executable = _call(driver.cuGraphInstantiate, graph, 0)
        self._owned.callback(driver.cuGraphExecDestroy, executable)
        return lambda: _call(driver.cuGraphLaunch, executable, self._stream)

    def synchronise(self) -> None:
        _call(driver.cuStreamSynchronize, self._stream)

    def at_close(self, free: Callable[[], None]) -> None:
        """Have `close` call `free`, with the context current. The last added goes first."""
        self._owned.callback(free)

    def close(self) -> None:
        # After a device fault the context is dead, and its memory goes with it: there is nothing to report.
        with suppress(BackendError), self.current():
            self._owned.close()
        driver.cuDevicePrimaryCtxRelease(self._device)


def _call(function: Any, *arguments: object) -> Any:
    """The bindings return the status, and then the result if there is one."""
    status, *results = function(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise BackendError(
            f"{function.__name__} failed with {status.name}: free some GPU memory, or restart the program"
        )
    return results[0] if results else None

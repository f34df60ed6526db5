"""A CUDA driver in host memory, called by the real cuda-bindings through cuda.h's C signatures.

Work on a stream waits until it is synchronised, as it may on a GPU. A breach of CUDA's rules is a `fault`.
"""

import ctypes
import itertools
import threading
from collections import Counter
from ctypes import POINTER, c_int, c_size_t, c_uint, c_uint64, c_void_p

PRIMARY = 0xC0
OUT_OF_MEMORY, CAPTURE_INVALIDATED, UNKNOWN = 2, 901, 999
MULTIPROCESSOR_COUNT = 16

OUT = POINTER(c_void_p)
SIGNATURES = {
    "cuInit": (c_uint,),
    "cuDeviceGet": (POINTER(c_int), c_int),
    "cuDeviceGetName": (c_void_p, c_int, c_int),
    "cuDeviceGetAttribute": (POINTER(c_int), c_int, c_int),
    "cuDevicePrimaryCtxRetain": (OUT, c_int),
    "cuDevicePrimaryCtxRelease": (c_int,),
    "cuCtxPushCurrent": (c_void_p,),
    "cuCtxPopCurrent": (OUT,),
    "cuStreamCreate": (OUT, c_uint),
    "cuStreamDestroy": (c_void_p,),
    "cuStreamSynchronize": (c_void_p,),
    "cuMemAlloc": (OUT, c_size_t),
    "cuMemFree": (c_uint64,),
    "cuMemHostAlloc": (OUT, c_size_t, c_uint),
    "cuMemFreeHost": (c_void_p,),
    "cuMemcpyHtoDAsync": (c_uint64, c_void_p, c_size_t, c_void_p),
    "cuMemcpyDtoHAsync": (c_void_p, c_uint64, c_size_t, c_void_p),
    "cuStreamBeginCapture": (c_void_p, c_int),
    "cuStreamEndCapture": (c_void_p, OUT),
    "cuGraphDestroy": (c_void_p,),
    "cuGraphInstantiateWithFlags": (OUT, c_void_p, c_uint64),
    "cuGraphExecDestroy": (c_void_p,),
    "cuGraphLaunch": (c_void_p, c_void_p),
}


class Driver:
    def __init__(self):
        self.faults, self.calls, self.retained = [], Counter(), 0
        self.live = {}  # (kind, handle): what it holds.
        self.failing = {}  # The status that a function is to return.
        self.name, self.multiprocessors = b"Orin", 8
        self._captures, self._handles, self._thread = {}, itertools.count(0x100), threading.local()
        self._functions = {name: self._export(name, types) for name, types in SIGNATURES.items()}
        self._look_up = ctypes.CFUNCTYPE(c_void_p, ctypes.c_char_p)(self._address)
        slot = c_void_p.in_dll(ctypes.CDLL("libcuda.so.1"), "look_up")
        slot.value = ctypes.cast(self._look_up, c_void_p).value

    @property
    def contexts(self):
        """This thread's stack."""
        return vars(self._thread).setdefault("contexts", [])

    def expect_primary(self, action):
        if self.contexts[-1:] != [PRIMARY] or not self.retained:
            self.faults.append(f"{action} outside the primary context")

    def memory(self, kind, address, size):
        block = self.live[kind, address]
        assert size <= len(block), f"{size} bytes overrun the {kind} buffer"
        return memoryview(block).cast("B")[:size]

    def is_capturing(self, stream):
        return stream in self._captures

    def enqueue(self, stream, *work):
        self._captures.get(stream, self.live["stream", stream]).extend(work)

    def _address(self, name):
        function = self._functions.get(name.decode())
        return function and ctypes.cast(function, c_void_p).value

    def _export(self, name, types):
        def call(*arguments):
            self.calls[name] += 1
            if name.startswith(("cuStream", "cuMem", "cuGraph")):
                self.expect_primary(name)
            try:
                return self.failing.get(name) or getattr(self, name)(*arguments) or 0
            except Exception as error:
                self.faults.append(f"{name}: {error!r}")
                return UNKNOWN

        return ctypes.CFUNCTYPE(c_int, *types)(call)

    def _make(self, out, kind, value):
        out[0] = ctypes.addressof(value) if isinstance(value, ctypes.Array) else next(self._handles)
        self.live[kind, out[0]] = value

    def _copy(self, stream, target, source):
        self.enqueue(stream, lambda: target.__setitem__(slice(None), source))

    def cuInit(self, flags):
        assert flags == 0

    def cuDeviceGet(self, out, ordinal):
        out[0] = ordinal

    def cuDeviceGetName(self, out, length, device):
        ctypes.memmove(out, (self.name + b"\0").ljust(length, b"\xff"), length)

    def cuDeviceGetAttribute(self, out, attribute, device):
        out[0] = self.multiprocessors if attribute == MULTIPROCESSOR_COUNT else 8

    def cuDevicePrimaryCtxRetain(self, out, device):
        self.retained += 1
        out[0] = PRIMARY

    def cuDevicePrimaryCtxRelease(self, device):
        assert self.retained
        self.retained -= 1

    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)

    def cuCtxPopCurrent(self, out):
        out[0] = self.contexts.pop()

    def cuStreamCreate(self, out, flags):
        assert flags == 1, "a blocking stream"
        self._make(out, "stream", [])

    def cuStreamDestroy(self, stream):
        del self.live["stream", stream]

    def cuStreamSynchronize(self, stream):
        assert stream not in self._captures
        queue = self.live["stream", stream]
        while queue:
            queue.pop(0)()

    def cuMemAlloc(self, out, size):
        assert size
        self._make(out, "device", ctypes.create_string_buffer(size))

    def cuMemFree(self, address):
        del self.live["device", address]

    def cuMemHostAlloc(self, out, size, flags):
        self._make(out, "pinned", ctypes.create_string_buffer(size))

    def cuMemFreeHost(self, address):
        del self.live["pinned", address]

    def cuMemcpyHtoDAsync(self, device, host, size, stream):
        self._copy(stream, self.memory("device", device, size), self.memory("pinned", host, size))

    def cuMemcpyDtoHAsync(self, host, device, size, stream):
        self._copy(stream, self.memory("pinned", host, size), self.memory("device", device, size))

    def cuStreamBeginCapture(self, stream, mode):
        assert mode == 1, "a capture that is not thread-local"
        self._captures[stream] = []

    def cuStreamEndCapture(self, stream, out):
        work = self._captures.pop(stream)
        return CAPTURE_INVALIDATED if None in work else self._make(out, "graph", work)

    def cuGraphDestroy(self, graph):
        del self.live["graph", graph]

    def cuGraphInstantiateWithFlags(self, out, graph, flags):
        self._make(out, "executable", self.live["graph", graph])

    def cuGraphExecDestroy(self, executable):
        del self.live["executable", executable]

    def cuGraphLaunch(self, executable, stream):
        self.enqueue(stream, *self.live["executable", executable])


DRIVER = Driver()

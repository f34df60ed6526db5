"""`tensorrt`, with the real enumerations and logger. An engine is the graph, and ONNX Runtime runs it."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import tensorrt_bindings as real

from pvedge.backends.onnx_runtime import open_session
from pvedge.errors import BackendError
from tests.backends.stand_in.driver import DRIVER
from tests.backends.stand_in.mirror import Mirror

__version__ = real.__version__

SCRATCH_BYTES = 4096
STATE = SimpleNamespace(failing=set(), builds=[], logger=None)


def __getattr__(name):
    return getattr(real, name)


@cache
def _session(graph):
    return open_session(graph, threads=1)


def _fails(step):
    DRIVER.expect_primary(step)
    if step in STATE.failing:
        STATE.logger.log(real.ILogger.Severity.ERROR, f"Error Code 1:\n{step} went wrong")
    return step in STATE.failing


def _header():
    return f"{__version__} {DRIVER.name} {DRIVER.multiprocessors}\n".encode()


class _OnTheGpu(Mirror):
    def __del__(self):
        DRIVER.expect_primary(f"freeing an {type(self).__name__}")


class _TakesLogger(Mirror):
    _made_by_callers = True

    def __init__(self, logger):
        assert STATE.logger in (None, logger), "TensorRT keeps the first logger"
        STATE.logger = logger


class Builder(_TakesLogger):
    def create_network(self, flags):
        assert flags == 1 << int(real.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        if _fails("build"):
            return None
        STATE.builds.append(config._timings._data)
        config._timings._data = _header()
        return memoryview(_header() + bytes([config._profile._most]) + network._graph)


class INetworkDefinition(Mirror):
    def get_input(self, index):
        return ITensor(_session(self._graph).get_inputs()[index])


class ITensor(Mirror):
    def __init__(self, value):
        self._value = value

    name = property(lambda self: self._value.name)
    shape = property(lambda self: real.Dims([-1, *self._value.shape[1:]]))


class OnnxParser(Mirror):
    _made_by_callers = True
    num_errors = property(lambda self: len(self._errors))

    def __init__(self, network, logger):
        self._network, self._errors = network, []

    def parse(self, graph):
        try:
            _session(graph)
        except BackendError:
            self._errors.append(ParserError())
        self._network._graph = graph
        return not self._errors

    def get_error(self, index):
        return self._errors[index]


class ParserError(Mirror):
    def node_operator(self):
        return ""

    def desc(self):
        return "Failed to parse\nthe ONNX model."


class IOptimizationProfile(Mirror):
    def set_shape(self, name, least, best, most):
        assert (name, least[0], least[1:], least[1:]) == ("crops", 1, best[1:], most[1:])
        self._most = most[0]


class IBuilderConfig(Mirror):
    def clear_flag(self, flag):
        assert flag == real.BuilderFlag.TF32

    def add_optimization_profile(self, profile):
        self._profile = profile
        return 0

    def create_timing_cache(self, data):
        return ITimingCache(data)

    def set_timing_cache(self, timings, ignore_mismatch):
        self._timings = timings
        return timings._data in (b"", _header())

    def get_timing_cache(self):
        return self._timings


class ITimingCache(Mirror):
    def __init__(self, data):
        self._data = data

    def serialize(self):
        return memoryview(self._data)


class Runtime(_TakesLogger, _OnTheGpu):
    def deserialize_cuda_engine(self, plan):
        assert plan.startswith(_header()), "a stale engine reached TensorRT"
        if _fails("deserialize"):
            STATE.failing.remove("deserialize")
            return None
        plan = plan.removeprefix(_header())
        return ICudaEngine(plan[0], _session(plan[1:]))


class ICudaEngine(_OnTheGpu):
    device_memory_size_v2 = SCRATCH_BYTES
    num_io_tensors = property(lambda self: len(self._tensors))

    def __init__(self, most, session):
        self._most, self._session = most, session
        self._tensors = {each.name: each for each in (*session.get_inputs(), *session.get_outputs())}

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_dtype(self, name):
        return {"tensor(float)": real.float32, "tensor(uint8)": real.uint8}[self._tensors[name].type]

    def create_execution_context(self, strategy):
        assert strategy == real.ExecutionContextAllocationStrategy.USER_MANAGED
        return None if _fails("context") else IExecutionContext(self)


class IExecutionContext(_OnTheGpu):
    def __init__(self, engine):
        self._engine, self._addresses, self._has_run = engine, {}, False

    def set_device_memory(self, address, size):
        self._scratch = DRIVER.memory("device", address, size)

    def set_input_shape(self, name, shape):
        assert not self._has_run, "a context that a CUDA graph may hold was changed"
        self._shape = shape
        return 1 <= shape[0] <= self._engine._most

    def get_tensor_shape(self, name):
        zeros = np.zeros(self._shape, np.uint8)
        return real.Dims(self._engine._session.run([name], {"crops": zeros})[0].shape)

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return name in self._engine._tensors

    def execute_async_v3(self, stream):
        assert len(self._scratch) >= SCRATCH_BYTES
        if DRIVER.is_capturing(stream) and (not self._has_run or _fails("capture")):
            DRIVER.enqueue(stream, None)
            return False
        session, shape, addresses = self._engine._session, self._shape, dict(self._addresses)

        def compute():
            crops = np.ndarray(shape, np.uint8, DRIVER.memory("device", addresses["crops"], np.prod(shape)))
            for output, value in zip(session.get_outputs(), session.run(None, {"crops": crops}), strict=True):
                DRIVER.memory("device", addresses[output.name], value.nbytes)[:] = value.tobytes()

        self._has_run = True
        DRIVER.enqueue(stream, compute)
        return not _fails("execute")

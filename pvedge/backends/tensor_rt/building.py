"""Building a TensorRT engine from an ONNX graph, and saying why a build fails.

The build is strongly typed: every precision is the one in the graph. This file imports no NVIDIA package.
"""

import logging
from collections import deque
from functools import cache
from typing import Any, TypeVar

from pvedge.backends.base import GPU_BATCH
from pvedge.errors import BackendError

T = TypeVar("T")

_log = logging.getLogger(__name__)
_errors: deque[str] = deque(maxlen=8)

_CPU_OPERATORS = ("QLinear", "QGemm", "DynamicQuantize", "ConvInteger", "MatMulInteger")


class EngineBuilder:
    """A parsed graph and the settings to build it with. `trt` is the `tensorrt` module."""

    def __init__(self, trt: Any, graph: bytes) -> None:
        self._builder = trt.Builder(logger(trt))
        # The flag's number differs between versions.
        flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
        self._network = required(self._builder.create_network(flags), "start a build")
        self._parser = trt.OnnxParser(self._network, logger(trt))  # It owns the weights until the build ends.
        if not self._parser.parse(graph):
            cause = pop_error()
            if self._parser.num_errors:
                error = self._parser.get_error(0)
                cause = " ".join(f"{error.node_operator()} {error.desc()}".split())
            raise BackendError(
                f"TensorRT {trt.__version__} cannot read the graph ({cause}): "
                "upgrade it, or use another backend"
            )
        self.config = self._builder.create_builder_config()
        self.config.clear_flag(trt.BuilderFlag.TF32)  # On by default; it moves FP32 scores by about 1e-3.
        self.config.max_aux_streams = 0
        crops = self._network.get_input(0)
        one, most = ((count, *tuple(crops.shape)[1:]) for count in (1, GPU_BATCH))
        profile = self._builder.create_optimization_profile()
        profile.set_shape(crops.name, one, one, most)
        self.config.add_optimization_profile(profile)

    def run(self, timings: bytes = b"") -> tuple[bytes, bytes]:
        """The engine, and the timing cache `timings` with this build's measurements added."""
        cache = self.config.create_timing_cache(timings)
        if cache is None or not self.config.set_timing_cache(cache, False):
            pop_error()
            cache = self.config.create_timing_cache(b"")
            self.config.set_timing_cache(cache, False)
        engine = required(
            self._builder.build_serialized_network(self._network, self.config), "build an engine"
        )
        return bytes(engine), bytes(self.config.get_timing_cache().serialize())


@cache
def logger(trt: Any) -> Any:
    """The process's one logger: TensorRT keeps a bare pointer to the first that it is given."""

    class Logger(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                _errors.append(message)
            _log.debug("TensorRT: %s", message)

    return Logger()


def pop_error() -> str:
    """Take the first error that TensorRT has logged since the last call, as one line."""
    first = next(iter(_errors.copy()), "it gave no reason")
    _errors.clear()
    return " ".join(first.split())


def required(result: T, action: str) -> T:
    """Return `result`, or raise. TensorRT fails by returning None or False, and tells only its logger why."""
    if result is None or result is False:
        raise BackendError(
            f"TensorRT cannot {action} ({pop_error()}): free some GPU memory, or use another backend"
        )
    return result


def graph_obstacle(graph: bytes) -> str | None:
    """Why TensorRT would refuse this INT8 graph, or None. It takes only symmetric int8 Q/DQ pairs."""
    import onnx

    parsed = onnx.load_from_string(graph).graph
    constants = {tensor.name: tensor for tensor in parsed.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in parsed.node if node.op_type == "Constant"}
    unsupported = {what for node in parsed.node if (what := _unsupported(node, constants))}
    if not unsupported:
        return None
    return (
        f"this INT8 graph was quantised for a CPU ({', '.join(sorted(unsupported))}), and TensorRT needs "
        "symmetric int8: run `pvedge export --to tensorrt --precision int8` or `pvedge optimize` "
        "on the FP32 model"
    )


def _unsupported(node: Any, constants: dict[str, Any]) -> str | None:
    from onnx.numpy_helper import to_array

    if node.op_type.startswith(_CPU_OPERATORS):
        return "integer operators"
    if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
        return None
    values, _, zero_point = [*node.input, ""][:3]
    if zero_point in constants:
        zeros = to_array(constants[zero_point])
        if zeros.dtype != "int8":
            return f"{zeros.dtype} tensors"
        return "zero points other than 0" if zeros.any() else None
    if node.op_type == "DequantizeLinear" and values in constants:
        dtype = to_array(constants[values]).dtype
        return None if dtype == "int8" else f"{dtype} tensors"
    return None

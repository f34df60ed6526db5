"""Timing the forward pass: uint8 crops in host memory to scores in host memory."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from pvedge._internal.parallel import usable_cores
from pvedge.backends import open_backend
from pvedge.backends.onnx_runtime import open_session
from pvedge.bench.footprint import footprint
from pvedge.bench.protocol import TimingOptions
from pvedge.bench.results import Timing
from pvedge.errors import PvedgeError
from pvedge.model import Model

_MAC_OPERATORS = ("Conv", "Gemm", "MatMul")


def time_forward(
    model: Model, path: Path, backends: Sequence[str], batches: Sequence[int], protocol: TimingOptions
) -> tuple[list[Timing], dict[str, str]]:
    """The timings of the `model` that is stored at `path`, and why any backend did not run."""
    # The lowest-scoring crop: most tablets are good, and bf16 recomputes those near a threshold.
    crop = model.self_test.crops[np.argmin(model.self_test.scores)]
    threads = protocol.threads or usable_cores()
    opened, failures = {}, {}
    with ExitStack() as stack:
        for name in backends:
            try:
                opened[name] = stack.enter_context(
                    closing(open_backend(model, name, threads=protocol.threads))
                )
            except PvedgeError as error:
                failures[name] = str(error)
        jobs = {
            (name, batch): partial(backend.run, np.stack([crop] * batch))
            for name, backend in opened.items()
            for batch in batches
        }
        latencies, failed = protocol.time(jobs)
    sizes = _model_complexity(model) | {"file_mb": path.stat().st_size / 1e6} if latencies else {}
    metrics = {name: {**sizes, **footprint(path, name, threads)} for name in {name for name, _ in latencies}}
    timings = [
        Timing(str(path), opened[name].info, threads, protocol.warmup, latency, batch, metrics[name])
        for (name, batch), latency in latencies.items()
    ]
    return timings, failures | {name: reason for (name, _), reason in failed.items()}


def _model_complexity(model: Model) -> dict[str, float]:
    """The graph's parameters in millions, and its GFLOPs for one crop (2 x multiply-accumulates).

    The shapes come from a run, because shape inference gives up on some transformers.
    """
    proto = onnx.load_from_string(model.graph)
    graph = proto.graph
    parameters = sum(math.prod(tensor.dims) for tensor in graph.initializer)
    products = [node for node in graph.node if node.op_type in _MAC_OPERATORS]
    names = list({name for node in products for name in (*node.input[:2], node.output[0])})
    for name in names:
        graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name}/shape"]))
        graph.output.append(onnx.helper.make_tensor_value_info(f"{name}/shape", onnx.TensorProto.INT64, None))
    session = open_session(proto.SerializeToString())
    measured = session.run([f"{name}/shape" for name in names], {"crops": model.self_test.crops[:1]})
    shapes = {name: shape.tolist() for name, shape in zip(names, measured, strict=False)}

    def macs(node: onnx.NodeProto) -> int:
        left, right, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
        return int(math.prod(result) * (math.prod(right[1:]) if node.op_type == "Conv" else left[-1]))

    return {"params_m": parameters / 1e6, "gflops": 2 * sum(map(macs, products)) / 1e9}

"""What a graph's inner tensors hold on the calibration crops."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnx

from pvedge.backends.onnx_runtime import open_session
from pvedge.calibration.trunk import Floats, Trunk
from pvedge.imaging import Pixels


def observe(
    trunk: Trunk, names: Sequence[str], crops: Pixels, threads: int | None
) -> Iterator[dict[str, Floats]]:
    """The named tensors, for one crop after another."""
    model = trunk.copy()
    model.graph.ClearField("output")
    model.graph.output.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names
    )
    session = open_session(model.SerializeToString(), threads=threads)
    for crop in crops:
        yield dict(zip(names, session.run(None, {"crops": crop[None]}), strict=True))


def extremes(trunk: Trunk, crops: Pixels, threads: int | None) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each of the trunk's tensors."""
    found = dict.fromkeys(trunk.tensors(), (0.0, 0.0))
    for values in observe(trunk, list(found), crops, threads):
        for name, (low, high) in found.items():
            found[name] = float(np.min(values[name], initial=low)), float(np.max(values[name], initial=high))
    return found

"""Calibration of activation ranges: min-max, percentile and least squares (MSE)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray

from pvedge.backends.onnx_runtime import open_session
from pvedge.deploy.quantisation.trunk import Floats, Trunk
from pvedge.imaging import Pixels

Ranges = dict[str, tuple[float, float]]

_BINS = 1024
_LEVELS = 255
_SWISH_FLOOR = -8.0  # Swish is within 0.003 of zero below it.
_HARD_SWISH_FLOOR = -3.0
_CLIPPED_SHARE = 1e-5


def open_probe(
    model: onnx.ModelProto, names: Sequence[str], threads: int | None
) -> Callable[[Pixels], dict[str, Floats]]:
    """A function that runs a batch of crops and returns the named intermediate tensors."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.ClearField("output")
    probe.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    session = open_session(probe.SerializeToString(), threads=threads)
    return lambda crops: dict(zip(names, session.run(None, {"crops": crops}), strict=True))


def collect_activations(
    model: onnx.ModelProto, names: Sequence[str], crops: Pixels, threads: int | None
) -> Iterator[dict[str, Floats]]:
    """The named tensors, for one crop after another."""
    return map(open_probe(model, names, threads), crops[:, None])


@dataclass(frozen=True, eq=False)
class ChannelRanges:
    """The minimum and maximum of each channel of each trunk tensor, widened to include zero."""

    lows: dict[str, Floats]
    highs: dict[str, Floats]

    @classmethod
    def measure(cls, trunk: Trunk, crops: Pixels, threads: int | None) -> "ChannelRanges":
        found = cls({}, {})
        for values in collect_activations(trunk.model, trunk.tensors(), crops, threads):
            for name, value in values.items():
                others = tuple(axis for axis in range(value.ndim) if axis != 1)
                found.lows[name] = np.minimum(value.min(others), found.lows.get(name, 0))
                found.highs[name] = np.maximum(value.max(others), found.highs.get(name, 0))
        return found

    def peaks(self) -> dict[str, Floats]:
        """Each channel's largest magnitude."""
        return {name: np.maximum(-low, self.highs[name]) for name, low in self.lows.items()}

    def ranges(self) -> Ranges:
        return {name: (float(low.min()), float(self.highs[name].max())) for name, low in self.lows.items()}


def effective_ranges(trunk: Trunk, ranges: Ranges) -> Ranges:
    """Clip the ranges of Swish and HardSwish inputs, below which the function is flat anyway."""
    consumers, effective = defaultdict(list), dict(ranges)
    for node in trunk.model.graph.node:
        for name in node.input:
            consumers[name].append(node)
    for name, (low, high) in ranges.items():
        nodes = consumers[name]
        kinds = tuple(node.op_type for node in nodes)
        is_swish = kinds == ("Sigmoid", "Mul") and nodes[0].output[0] in nodes[1].input
        if kinds == ("HardSwish",) or is_swish:
            effective[name] = (max(low, _SWISH_FLOOR if is_swish else _HARD_SWISH_FLOOR), high)
    return effective


def clipped_ranges(trunk: Trunk, ranges: Ranges, crops: Pixels, threads: int | None) -> dict[str, Ranges]:
    """Histogram-based ranges that clip outliers to gain resolution, keyed by the method's name."""
    nonempty = {name: ends for name, ends in ranges.items() if ends[0] < ends[1]}
    counts = {name: np.zeros(_BINS) for name in nonempty}
    for values in collect_activations(trunk.model, list(nonempty), crops, threads):
        for name, (low, high) in nonempty.items():
            # Zeros are left out: they quantise exactly, and would be half of the histogram.
            bins = (values[name][values[name] != 0] - low) * (_BINS / (high - low))
            counts[name] += np.bincount(bins.astype(np.intp).clip(0, _BINS - 1), minlength=_BINS)
    edges = {name: np.linspace(*ends, _BINS + 1) for name, ends in nonempty.items()}
    return {
        "percentile": ranges | {name: _percentile(counts[name], edges[name]) for name in nonempty},
        "least squares": ranges | {name: _least_squares(counts[name], edges[name]) for name in nonempty},
    }


def _percentile(counts: NDArray[np.float64], edges: NDArray[np.float64]) -> tuple[float, float]:
    below = counts.cumsum()
    first, last = np.searchsorted(below, below[-1] * np.array([_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]))
    return min(float(edges[first]), 0), max(float(edges[last + 1]), 0)


def _least_squares(counts: NDArray[np.float64], edges: NDArray[np.float64]) -> tuple[float, float]:
    """The range with the least squared error of clipping and rounding together."""
    middles, shares = (edges[:-1] + edges[1:]) / 2, np.linspace(1, 0.1, 37)[:, None]
    lows, highs = shares * edges[0], shares * edges[-1]
    under, over = (np.maximum(gap, 0) ** 2 @ counts for gap in (lows - middles, middles - highs))
    errors = under[:, None] + over + counts.sum() * ((highs.T - lows) / _LEVELS) ** 2 / 12
    low, high = np.unravel_index(errors.argmin(), errors.shape)
    return float(lows[low, 0]), float(highs[high, 0])

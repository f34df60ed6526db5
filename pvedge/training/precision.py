"""Mixed precision for the forward pass of a training step."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from pvedge.networks.hardware import TrainingPrecision

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def mixed_precision(network: nn.Module, device: torch.device, precision: TrainingPrecision) -> Iterator[None]:
    """Autocast, except for depthwise convolutions on a CPU.

    oneDNN's bf16 gradients of those are so slow that MobileNetV3 would take longer than in FP32.
    """
    with ExitStack() as stack:
        if precision != "fp32":
            stack.enter_context(torch.autocast(device.type, _DTYPES[precision]))
        if precision != "fp32" and device.type == "cpu":
            for layer in network.modules():
                if isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1:
                    vars(layer)["forward"] = partial(_in_fp32, layer)
                    stack.callback(delattr, layer, "forward")
        yield


def _in_fp32(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, maps.float()).to(maps.dtype)

"""Build pvedge/teaching/features.onnx: `python -m export.features.build`.

The network is the first three stages of EfficientNet-B0, with the ImageNet weights `efficientnet_b0.ra_in1k`
from timm (Ross Wightman, Apache-2.0), unchanged. No tablet trains it.
"""

import io
import re
import warnings
from itertools import chain
from pathlib import Path

import onnx
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

import pvedge

WEIGHTS = "efficientnet_b0.ra_in1k"
TARGET = Path(pvedge.__file__).parent / "teaching" / "features.onnx"

BACKGROUND = 0.7  # This and RIM_CONTRAST are shares of the tablet's mean colour.
RIM_CONTRAST = 0.35
BLANK_LAYOUT = 0.08  # The norm of a blank face's layout. It keeps normalisation from amplifying noise.


def _mean(values: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(values, 1)


def _blur(values: Tensor, size: int, stride: int = 1) -> Tensor:
    return functional.avg_pool2d(values, size, stride, (size - 1) // 2)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) * (1 / (high - low))).clamp(0, 1)


class Preprocess(nn.Module):
    """Normalises background, exposure and white balance. The crop is black outside the tablet."""

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.scale = 1 / (255 * torch.tensor(std).view(1, 3, 1, 1))
        self.shift = 255 * torch.tensor(mean).view(1, 3, 1, 1) * self.scale

    def forward(self, crops: Tensor, reference_colour: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        rgb = crops.float().permute(0, 3, 1, 2)
        grey = rgb.mean(1, keepdim=True)
        inside = grey.clamp(max=1)
        coverage = functional.avg_pool2d(inside, 4)
        # From 0.5 on the crop's outline to 1 at 10 px within it. The tablet's own edge is near 0.65.
        depth = functional.interpolate(_blur(coverage, 5), scale_factor=4.0, mode="bilinear")
        core = _ramp(depth, 0.76, 0.96)
        face = rgb * core
        colour = (_mean(face) / _mean(core).clamp(min=1e-3)).clamp(min=1)
        level = colour.mean(1, keepdim=True)
        shade = grey * (1 / level)
        # The rim may be table, so it loses its hue and then most of its contrast; a crack in it still shows.
        # A background of the tablet's hue shows the outline without an edge that drowns the rim's features.
        rim = (shade - BACKGROUND).clamp(-RIM_CONTRAST, RIM_CONTRAST) * _ramp(depth, 0.51, 0.63) * inside
        rim = rim + BACKGROUND
        around = (rim + (shade - rim) * _ramp(depth, 0.64, 0.82)) * (1 - core)
        # Both gains are bounded, so that a grey product does not pass for a white one, nor pink for blue.
        exposure = reference_colour.mean(1, keepdim=True) / level
        gain = (
            self.scale * exposure.clamp(0.6, 1.7) * (reference_colour / colour / exposure).clamp(0.92, 1.08)
        )
        return (face + colour * around) * gain - self.shift, shade, coverage, colour / level


class GlobalDescriptor(nn.Module):
    """One vector for the tablet's whole face, which detects a different or missing imprint."""

    def forward(self, patches: Tensor, shade: Tensor, coverage: Tensor) -> Tensor:
        interior = _ramp(_blur(functional.avg_pool2d(coverage, 2), 5), 0.9, 1) + 1e-6
        weight = interior / _mean(interior)
        deviation = patches - _mean(patches * weight)
        texture = 0.15 * torch.log(_mean(deviation * deviation * weight) + 1e-4)
        # Where the fine lines lie. Neither their sign nor their strength counts: both depend on the lamp.
        smooth = _blur(shade, 4, 2)
        lines = torch.sqrt(functional.avg_pool2d((smooth - _blur(smooth, 5)).abs(), 4) + 0.002)
        layout = _blur((lines - _mean(lines * weight)) * interior, 3, 2).flatten(1)
        length = torch.sqrt((layout * layout).sum(1, keepdim=True))
        return torch.cat([layout / (length + BLANK_LAYOUT), texture.flatten(1)], 1)


class ShapeColourStatistics(nn.Module):
    """The tablet's coverage of each cell; its log area, the share of its box that it fills, and its tint."""

    def forward(self, coverage: Tensor, tint: Tensor) -> tuple[Tensor, Tensor]:
        fill = _mean(coverage)
        box = _mean(coverage.amax(2, keepdim=True)) * _mean(coverage.amax(3, keepdim=True))
        statistics = torch.cat([torch.log(fill + 1e-3), fill / (box + 1e-3), tint], 1)
        return _ramp(functional.avg_pool2d(coverage, 2), 0.25, 0.75).flatten(1), statistics.flatten(1)


class SqueezeExcite(nn.Module):
    """timm's squeeze-and-excite, with a pooling that ONNX Runtime does without repacking the channels."""

    def __init__(self, source: nn.Module) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), *source.children())

    def forward(self, values: Tensor) -> Tensor:
        return values.mul(self.gate(values))


class FeatureExtractor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        source = timm.create_model(WEIGHTS, pretrained=True).eval()
        self.prepare = Preprocess(source.pretrained_cfg["mean"], source.pretrained_cfg["std"])
        # Uneven padding centres each patch on its 8 x 8 cell, where the heat map draws it.
        last_halving = source.blocks[2][0]
        last_halving.conv_dw.padding = (0, 0)
        last_halving.conv_dw = nn.Sequential(nn.ZeroPad2d((1, 2, 1, 2)), last_halving.conv_dw)
        for block in chain(*source.blocks[:3]):
            block.se = SqueezeExcite(block.se)
        self.backbone = nn.Sequential(source.conv_stem, source.bn1, *source.blocks[:3])
        self.face = GlobalDescriptor()
        self.outline = ShapeColourStatistics()

    def forward(self, crops: Tensor, colour: Tensor) -> tuple[Tensor, ...]:
        picture, shade, coverage, tint = self.prepare(crops, colour)
        patches = functional.avg_pool2d(self.backbone(picture), 3, 1, 1, count_include_pad=False)
        cover, statistics = self.outline(coverage, tint)
        return patches.flatten(2).transpose(1, 2), cover, self.face(patches, shade, coverage), statistics


def build() -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            FeatureExtractor().eval(),
            (torch.zeros(2, 64, 96, 3, dtype=torch.uint8), torch.ones(1, 3, 1, 1)),
            file,  # type: ignore[arg-type]  # The TorchScript exporter does take a file object.
            dynamo=False,
            opset_version=17,
            input_names=["crops", "colour"],
            # `face` is the global descriptor, and `traits` are the shape and colour statistics.
            output_names=["patches", "cover", "face", "traits"],
            dynamic_axes={
                "crops": {0: "batch", 1: "height", 2: "width"},
                "patches": {0: "batch", 1: "cells"},
                "cover": {0: "batch", 1: "cells"},
                "face": {0: "batch", 1: "length"},
                "traits": {0: "batch"},
            },
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        # Reduced precision leaves alone the nodes under prepare/ and bank/.
        node.name = re.sub("^(face|outline)/", r"bank/\1/", node.name.lstrip("/"))
    model.doc_string = (
        f"EfficientNet-B0 stages 1 to 3; weights {WEIGHTS} from timm (Ross Wightman, Apache-2.0)"
    )
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    TARGET.write_bytes(build())

"""Build pvedge/teaching/features.onnx: `python -m export.features.build`.

The network is the first three stages of EfficientNet-B0, with the ImageNet weights `efficientnet_b0.ra_in1k`
from timm (Ross Wightman, Apache-2.0), unchanged. No tablet trains it.
"""

import io
import re
import warnings
from pathlib import Path

import onnx
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

import pvedge

WEIGHTS = "efficientnet_b0.ra_in1k"
TARGET = Path(pvedge.__file__).parent / "teaching" / "features.onnx"


class Prepare(nn.Module):
    """Takes the table and the exposure out of a crop. Black pixels are those outside the tablet."""

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.scale = 1 / (255 * torch.tensor(std).view(1, 3, 1, 1))
        self.shift = 255 * torch.tensor(mean).view(1, 3, 1, 1) * self.scale

    def forward(self, crops: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
        rgb = crops.float().permute(0, 3, 1, 2)
        inside = rgb[:, :1].clamp(max=1)
        colour = rgb.mean((2, 3), keepdim=True) / inside.mean((2, 3), keepdim=True).clamp(min=1e-3)
        # The outermost pixels may be table, so the tablet fades in over them.
        opacity = functional.relu(functional.avg_pool2d(inside, 5, 1, 2) * 2 - 1) * inside
        # A backdrop of the tablet's own hue shows the outline without an edge that drowns the rim's features.
        backdrop = 0.7 * colour
        # The gain is bounded, so that a grey product does not pass for a white one in poor light.
        gain = 0.8 * self.scale * (level / colour.mean(1, keepdim=True).clamp(min=1)).clamp(0.6, 1.7)
        return (rgb - backdrop) * opacity * gain + (backdrop * gain - self.shift), inside


class Summary(nn.Module):
    """The whole face in one vector, which tells when something that belongs there is missing."""

    def forward(self, patches: Tensor, inside: Tensor) -> Tensor:
        share = functional.avg_pool2d(functional.avg_pool2d(inside, 8), 5, 1, 2)
        interior = functional.relu(share - 0.9) + 1e-6
        interior = interior / interior.sum((2, 3), keepdim=True)
        mean = (patches * interior).sum((2, 3), keepdim=True)
        deviation = patches - mean
        return torch.sqrt((deviation * deviation * interior).sum((2, 3)))


class Features(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        source = timm.create_model(WEIGHTS, pretrained=True).eval()
        self.prepare = Prepare(source.pretrained_cfg["mean"], source.pretrained_cfg["std"])
        # Uneven padding centres each patch on its 8 x 8 cell, where the heat map draws it.
        last_halving = source.blocks[2][0]
        last_halving.conv_dw.padding = (0, 0)
        last_halving.conv_dw = nn.Sequential(nn.ZeroPad2d((1, 2, 1, 2)), last_halving.conv_dw)
        self.backbone = nn.Sequential(source.conv_stem, source.bn1, *source.blocks[:3])
        self.summary = Summary()
        self.fill = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(0))

    def forward(self, crops: Tensor, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        picture, inside = self.prepare(crops, level)
        patches = functional.avg_pool2d(self.backbone(picture), 3, 1, 1, count_include_pad=False)
        return patches.flatten(2).transpose(1, 2), self.summary(patches, inside), self.fill(inside)


def build() -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Features().eval(),
            (torch.zeros(2, 64, 96, 3, dtype=torch.uint8), torch.tensor([128.0])),
            file,
            dynamo=False,
            opset_version=17,
            input_names=["crops", "level"],
            output_names=["patches", "summary", "fill"],
            dynamic_axes={
                "crops": {0: "batch", 1: "height", 2: "width"},
                "patches": {0: "batch", 1: "cells"},
                "summary": {0: "batch"},
                "fill": {0: "batch"},
            },
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        # Reduced precision leaves alone the nodes under prepare/ and bank/.
        node.name = re.sub("^(summary|fill)/", r"bank/\1/", node.name.lstrip("/"))
    model.doc_string = (
        f"EfficientNet-B0 stages 1 to 3; weights {WEIGHTS} from timm (Ross Wightman, Apache-2.0)"
    )
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    TARGET.write_bytes(build())

"""The student: EfficientNet-B0 down to stride 16, and a small head that learns DINOv2's features."""

from itertools import chain

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

WEIGHTS = "efficientnet_b0.ra_in1k"
WIDTH = 192

_HEADS = 3


class SqueezeExcite(nn.Module):
    """timm's squeeze-and-excite, with a pooling that ONNX Runtime does without repacking the channels."""

    def __init__(self, source: nn.Module) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), *source.children())

    def forward(self, values: Tensor) -> Tensor:
        return values.mul(self.gate(values))


class ConvolutionBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.Conv2d(WIDTH, 3 * WIDTH, 1),
            nn.ReLU(),
            nn.Conv2d(3 * WIDTH, WIDTH, 1),
        )

    def forward(self, values: Tensor) -> Tensor:
        return values.add(self.branch(values))


class AttentionBlock(nn.Module):
    """It lets a patch be described against the rest of its tablet, as the teacher's are."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.ReLU(), nn.Linear(3 * WIDTH, WIDTH)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        batch, length, _ = tokens.shape
        heads = self.project(tokens).view(batch, length, 3 * _HEADS, WIDTH // _HEADS).transpose(1, 2)
        attended = functional.scaled_dot_product_attention(*heads.split(_HEADS, dim=1))
        tokens = tokens + self.merge(attended.transpose(1, 2).reshape(batch, length, WIDTH))
        return torch.add(tokens, self.mlp(tokens))


class Student(nn.Module):
    """`stem` keeps its ImageNet weights, so its features at stride 8 owe nothing to drawn pictures."""

    def __init__(self) -> None:
        super().__init__()
        source = timm.create_model(WEIGHTS, pretrained=True)
        settings = timm.data.resolve_model_data_config(source)
        self.mean, self.std = (
            255 * torch.tensor(settings[name]).view(1, 3, 1, 1) for name in ("mean", "std")
        )
        # Uneven padding centres each patch on its 8 x 8 cell, where the heat map draws it.
        halving = source.blocks[2][0]
        halving.conv_dw.padding = (0, 0)
        halving.conv_dw = nn.Sequential(nn.ZeroPad2d((1, 2, 1, 2)), halving.conv_dw)
        for block in chain(*source.blocks[:5]):
            block.se = SqueezeExcite(block.se)
        self.stem = (
            nn.Sequential(source.conv_stem, source.bn1, *source.blocks[:3]).requires_grad_(False).eval()
        )
        self.stages = nn.Sequential(*source.blocks[3:5])
        self.from_stem = nn.Sequential(nn.Conv2d(40, WIDTH, 2, 2, bias=False), nn.BatchNorm2d(WIDTH))
        self.from_stages = nn.Sequential(nn.Conv2d(112, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH))
        self.convolutions = nn.Sequential(ConvolutionBlock(), ConvolutionBlock())
        self.attention = nn.Sequential(AttentionBlock(), AttentionBlock())
        self.output = nn.Linear(WIDTH, WIDTH)

    def normalised(self, rgb: Tensor, inside: Tensor) -> Tensor:
        """The stem's input. What is not `inside` becomes grey, as black would make the strongest edge."""
        picture: Tensor = (rgb * (1 / self.std) - self.mean / self.std) * inside
        return picture

    def head(self, shallow: Tensor, deep: Tensor) -> Tensor:
        """Batch x patches x `WIDTH`, from the outputs of `stem` and `stages`."""
        grid = self.convolutions(self.from_stem(shallow) + self.from_stages(deep))
        tokens: Tensor = self.output(self.attention(grid.flatten(2).transpose(1, 2)))
        return tokens

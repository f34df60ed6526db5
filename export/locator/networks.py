"""The two networks: plain convolutions and ReLU, which every runtime runs at its best."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 4
"""Of the finder's output."""
SIZES_PX = (4.0, 76.0)
"""The tablets that the finder sees at one scale."""
FINEST_BLUR_PX = 0.25
"""What shrinking to a patch adds to the photo's own blur."""


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = _conv(channels, channels)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


def _stage(inputs: int, outputs: int, blocks: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, stride=2), *(_Residual(outputs) for _ in range(blocks)))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def finder_input(rgb: Tensor) -> Tensor:
    """Contrast against the picture's mean level, so that a dark photo looks like any other."""
    mean = rgb.mean(dim=(1, 2, 3), keepdim=True)
    return (rgb - mean) * (0.5 * mean + 16).reciprocal()


class Finder(nn.Module):
    """For each cell of 4 x 4 pixels: a centre's logit, the offset to it in sizes, and the log size."""

    def __init__(self) -> None:
        super().__init__()
        self.down8 = nn.Sequential(_conv(3, 32, 4, 4), _stage(32, 32, 1))
        self.down16 = _stage(32, 48, 1)
        self.down32 = nn.Sequential(_stage(48, 64, 3), _conv(64, 48, 1))
        self.up16 = nn.Sequential(_Residual(48), _conv(48, 32, 1))
        self.up8 = nn.Sequential(_Residual(32), nn.Conv2d(32, 16, 1), nn.PixelShuffle(2))

    def forward(self, picture: Tensor) -> Tensor:
        at8 = self.down8(picture)
        at16 = self.down16(at8)
        at16 = self.up16(at16 + _doubled(self.down32(at16)))
        cells: Tensor = self.up8(at8 + _doubled(at16)).float()
        # The constants start training at few centres and a middling size.
        return cells * torch.tensor([1, 0.25, 0.25, 0.5]).view(4, 1, 1) + torch.tensor([-3.0, 0, 0, 3]).view(
            4, 1, 1
        )


class Outliner(nn.Module):
    """For the tablet in the middle of a patch: its mask's logits; logits of tablet and fragment, log blur."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = nn.Sequential(_conv(3, 16, 4, 2), _stage(16, 32, 1))
        self.down8 = _stage(32, 64, 1)
        self.down16 = _stage(64, 96, 2)
        self.whole = nn.Sequential(_conv(96, 128, stride=2), _conv(128, 192, 2, 2), nn.Flatten())
        self.classes = nn.Linear(192, 3)
        self.layout = nn.Linear(192, 96 * 16)
        self.up16 = _conv(96, 64, 1)
        self.up8 = nn.Sequential(_conv(64, 32), _Residual(32))
        self.up4 = nn.Sequential(_Residual(32), nn.Conv2d(32, 16, 1), nn.PixelShuffle(4))

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        # Stretching each patch to one contrast is what makes white on white visible.
        centred = rgb - rgb.mean(dim=(1, 2, 3), keepdim=True)
        at4 = self.down4(centred / (centred.abs().mean(dim=(1, 2, 3), keepdim=True) + 4))
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        whole = self.whole(at16)
        at16 = self.up16(at16 + self.layout(whole).view(-1, 96, 4, 4))
        mask = self.up4(at4 + _doubled(self.up8(at8 + _doubled(at16))))
        return 2 * mask.float(), self.classes(whole).float()

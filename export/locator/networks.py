"""The two networks: plain convolutions and ReLU, which every runtime runs at its best."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pvedge.synthetic.fields import Bytes

STRIDE = 4
"""Of the finder's output."""
SIZES_PX = (4.0, 76.0)
"""The tablets that the finder sees at one scale."""
FINEST_BLUR_PX = 0.25
"""What shrinking to a patch adds to the photo's own blur."""
CONTRAST = (0.5, 16.0)
"""The finder's unit of contrast: a share of the picture's mean level, plus some levels."""
CELL_GAINS, CELL_BIASES = (1, 0.25, 0.25, 0.5), (-3.0, 0, 0, 3)
"""Applied to the finder's output, so that training starts with few centres and a middling size."""
MIN_PATCH_CONTRAST = 4.0
MASK_GAIN = 2


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = _conv(channels, channels)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


def _stage(inputs: int, outputs: int, blocks: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, stride=2), *(Residual(outputs) for _ in range(blocks)))


def as_batch(pictures: list[Bytes]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float()


def upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def finder_input(rgb: Tensor) -> Tensor:
    """Contrast against the picture's mean level, so that a dark photo looks like any other."""
    mean = rgb.mean(dim=(1, 2, 3), keepdim=True)
    return (rgb - mean) / (CONTRAST[0] * mean + CONTRAST[1])


def outliner_input(rgb: Tensor) -> Tensor:
    """Stretching each patch to one contrast is what makes white on white visible."""
    centred = rgb - rgb.mean(dim=(1, 2, 3), keepdim=True)
    return centred / (centred.abs().mean(dim=(1, 2, 3), keepdim=True) + MIN_PATCH_CONTRAST)


class Finder(nn.Module):
    """The proposal network, after CenterNet. For each 4 x 4 cell: centre logit, offset in sizes, log size."""

    def __init__(self) -> None:
        super().__init__()
        self.down8 = nn.Sequential(_conv(3, 32, 4, 4), _stage(32, 32, 1))
        self.down16 = _stage(32, 48, 1)
        self.down32 = nn.Sequential(_stage(48, 64, 3), _conv(64, 48, 1))
        self.up16 = nn.Sequential(Residual(48), _conv(48, 32, 1))
        self.up8 = nn.Sequential(Residual(32), nn.Conv2d(32, 16, 1), nn.PixelShuffle(2))

    def forward(self, picture: Tensor) -> Tensor:
        at8 = self.down8(picture)
        at16 = self.down16(at8)
        at16 = self.up16(at16 + upsample(self.down32(at16)))
        cells: Tensor = self.up8(at8 + upsample(at16)).float()
        return cells * torch.tensor(CELL_GAINS).view(4, 1, 1) + torch.tensor(CELL_BIASES).view(4, 1, 1)


class Outliner(nn.Module):
    """A U-Net for the tablet in a patch's middle: mask logits; tablet and fragment logits, and log blur."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = nn.Sequential(_conv(3, 16, 4, 2), _stage(16, 32, 1))
        self.down8 = _stage(32, 64, 1)
        self.down16 = _stage(64, 96, 2)
        self.whole = nn.Sequential(_conv(96, 128, stride=2), _conv(128, 192, 2, 2), nn.Flatten())
        self.classes = nn.Linear(192, 3)
        self.layout = nn.Linear(192, 96 * 16)
        self.up16 = _conv(96, 64, 1)
        self.up8 = nn.Sequential(_conv(64, 32), Residual(32))
        self.up4 = nn.Sequential(Residual(32), nn.Conv2d(32, 16, 1), nn.PixelShuffle(4))

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        at4 = self.down4(outliner_input(rgb))
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        whole = self.whole(at16)
        at16 = self.up16(at16 + self.layout(whole).view(-1, 96, 4, 4))
        mask = self.up4(at4 + upsample(self.up8(at8 + upsample(at16))))
        return MASK_GAIN * mask.float(), self.classes(whole).float()

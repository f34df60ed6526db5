"""The three networks: plain convolutions and ReLU, which every runtime runs at its best."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from export.locator.sizes import STRIP_SAMPLES
from pvedge.synthetic.fields import Bytes

STEM_PX = 4
FINEST_BLUR_PX = 0.25
"""What shrinking to a patch adds to the photo's own blur."""
CONTRAST = (0.5, 16.0)
"""The segmenter's unit of contrast: a share of the picture's mean level, plus some levels."""
CORE_BIAS = -3.0
"""Added to the segmenter's output, so that training starts with few objects."""
MIN_PATCH_CONTRAST = 4.0
MASK_GAIN = 2
WRAPPED_RAYS = 8
"""An outline is closed, so the refiner sees this many rays of each end again at the other."""


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * ((kernel - stride + 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.body = _conv(channels, channels, dilation=dilation)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


def _stage(inputs: int, outputs: int, *dilations: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, stride=2), *(Residual(outputs, each) for each in dilations))


def as_batch(pictures: list[Bytes]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float()


def upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def segmenter_input(rgb: Tensor) -> Tensor:
    """Contrast against the picture's mean level, so that a dark photo looks like any other."""
    mean = rgb.mean(dim=(1, 2, 3), keepdim=True)
    return (rgb - mean) / (CONTRAST[0] * mean + CONTRAST[1])


def outliner_input(rgb: Tensor) -> Tensor:
    """Stretching each patch to one contrast is what makes white on white visible."""
    centred = rgb - rgb.mean(dim=(2, 3), keepdim=True)
    return centred / (centred.abs().mean(dim=(1, 2, 3), keepdim=True) + MIN_PATCH_CONTRAST)


class Segmenter(nn.Module):
    """A U-Net that marks the core of every object on a surface, as DBNet marks shrunk words."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(3, 32, STEM_PX, STEM_PX)
        self.down8 = _stage(32, 48, 1)
        self.down16 = _stage(48, 64, 1)
        self.down32 = nn.Sequential(_stage(64, 80, 1, 2, 3, 2, 1), _conv(80, 64, 1))
        self.up16 = nn.Sequential(Residual(64), _conv(64, 48, 1))
        self.up8 = nn.Sequential(Residual(48), _conv(48, 32, 1))
        self.up4 = nn.Sequential(_conv(32, 16), nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))

    def forward(self, picture: Tensor) -> Tensor:
        at4 = self.stem(picture)
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        at16 = self.up16(at16 + upsample(self.down32(at16)))
        at8 = self.up8(at8 + upsample(at16))
        logits: Tensor = self.up4(at4 + upsample(at8))[:, 0].float()
        return MASK_GAIN * logits + CORE_BIAS


class Outliner(nn.Module):
    """A U-Net for the object in a patch's middle: its mask; object, fragment and overlap logits; log blur."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = nn.Sequential(_conv(3, 16, 4, 2), _stage(16, 32, 1))
        self.down8 = _stage(32, 64, 1)
        self.down16 = _stage(64, 96, 1, 1)
        self.whole = nn.Sequential(_conv(96, 128, stride=2), _conv(128, 192, 2, 2), nn.Flatten())
        self.classes = nn.Linear(192, 4)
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


class Refiner(nn.Module):
    """For strips of pixels across an outline (N x 3 x rays x samples): logits of where the true edge lies."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Sequential(_conv(3, 16), _conv(16, 16))
        self.edge = nn.Conv2d(16, 1, 1)
        self.context = nn.Sequential(
            *(nn.Conv2d(16, 48, (1, STRIP_SAMPLES)), nn.ReLU()),
            *(nn.Conv2d(48, 48, (5, 1), padding=(2, 0)), nn.ReLU()),
            *(nn.Conv2d(48, 48, (5, 1), padding=(4, 0), dilation=(2, 1)), nn.ReLU()),
            nn.Conv2d(48, STRIP_SAMPLES, 1),
        )

    def forward(self, strips: Tensor) -> Tensor:
        closed = torch.cat([strips[:, :, -WRAPPED_RAYS:], strips, strips[:, :, :WRAPPED_RAYS]], dim=2)
        features = self.local(outliner_input(closed).contiguous(memory_format=torch.channels_last))
        logits: Tensor = self.edge(features)[:, 0].float() + self.context(features)[..., 0].mT.float()
        return logits[:, WRAPPED_RAYS:-WRAPPED_RAYS]

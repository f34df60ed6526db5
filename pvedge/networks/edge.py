"""`--arch edge`: the first three stages of MobileNetV4-conv-small, with generalised-mean (GeM) pooling.

It has only convolutions, ReLU and sums, which every runtime fuses and quantises. Stopping at stride 16 keeps
four times the feature cells. The dropped stages hold most of the weights, and encode objects, not textures.
"""

from typing import Any

from torch import Tensor, nn

_STAGES = 3
_CELL_FEATURES = 192
_POWER = 3
_MIN_MEAN = 1e-4  # The root's gradient is infinite at 0.


class EdgeNetwork(nn.Module):
    """Keeps timm's keys, `forward_features` and `forward_head`, so it loads and exports like timm's."""

    unused_keys = ("blocks.3.", "blocks.4.", "conv_head.", "norm_head.", "cells.")
    """Prefixes of the keys that are not loaded from the pretrained weights."""

    def __init__(self, mobilenet: Any, classes: int) -> None:
        super().__init__()
        self.pretrained_cfg = mobilenet.pretrained_cfg
        self.conv_stem, self.bn1, self.blocks = mobilenet.conv_stem, mobilenet.bn1, mobilenet.blocks[:_STAGES]
        channels = next(each["num_chs"] for each in mobilenet.feature_info if each["reduction"] == 16)
        self.cells = nn.Sequential(
            nn.Conv2d(channels, _CELL_FEATURES, 1, bias=False), nn.BatchNorm2d(_CELL_FEATURES), nn.ReLU()
        )
        self.classifier = nn.Linear(_CELL_FEATURES, classes)

    def forward_features(self, images: Tensor) -> Tensor:
        """The feature map raised to GeM's power, so that one damaged cell stands out among 196."""
        cells: Tensor = self.cells(self.blocks(self.bn1(self.conv_stem(images))))
        return cells.float().pow(_POWER)

    def forward_head(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classifier((features.mean((2, 3)) + _MIN_MEAN).pow(1 / _POWER))
        return logits

    def forward(self, images: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(images))

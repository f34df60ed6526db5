"""A classifier with the signature of every pvedge graph: score, heat and probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pvedge.model import Model
from pvedge.networks.catalogue import find_architecture
from pvedge.networks.classifier import Classifier, restore_classifier

Step = Callable[[Tensor], Tensor]

_MIN_PEAK = 1e-3  # Keeps the division finite, in FP16 too.


@dataclass(frozen=True)
class _TrunkAndHead:
    """A network split at its last feature map, which is NCHW if it has one."""

    trunk: Step
    head: Step


class Scorer(nn.Module):
    """The module that is exported, and that the torch backends run.

    The heat map is a class activation map (CAM), scaled so that its peak equals the score. A head with a
    hidden layer is linearised at the `reference` crops, as in Grad-CAM, since running it on every cell would
    double a mobile network's time. A network without global average pooling has no CAM: its heat map is a
    single cell that holds the score.
    """

    class_weights: Tensor | None

    def __init__(self, classifier: Classifier, reference: NDArray[np.uint8]) -> None:
        super().__init__()
        self.classifier = classifier
        self.eval()
        self._split = _split(classifier)
        images = classifier.normalise(torch.tensor(reference))
        self.register_buffer("class_weights", _class_weights(self._split, images))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # NCHW in memory too, so that eager torch runs this as it runs the stock network.
        features = self._split.trunk(self.classifier.normalise(crops).contiguous())
        logits = self._split.head(features)
        probabilities = self.classifier.probabilities(logits)
        score = 1 - probabilities[:, 0]
        heat = score.reshape(-1, 1, 1)
        if self.class_weights is not None:
            heat = heat * self._activation_map(functional.conv2d(features, self.class_weights), logits)
        return score, heat, probabilities

    def _activation_map(self, activation: Tensor, logits: Tensor) -> Tensor:
        cells = activation - activation.mean((2, 3), keepdim=True) + logits[..., None, None]
        evidence = -cells[:, 0] if self.classifier.network.multi_label else cells[:, 1:].amax(1) - cells[:, 0]
        # If the mean evidence is negative, subtract it, so that the most suspect cells still show.
        evidence = (evidence - evidence.mean((1, 2), keepdim=True).clamp(max=0)).relu()
        return evidence / evidence.amax((1, 2), keepdim=True).clamp(min=_MIN_PEAK)


def restore_scorer(model: Model) -> Scorer:
    """The torch module that a trained model's graph was exported from."""
    return Scorer(restore_classifier(model), model.self_test.crops)


def _class_weights(split: _TrunkAndHead, images: Tensor) -> Tensor | None:
    """CAM weights, labels x channels x 1 x 1. None if the logits depend on position in the map."""
    with torch.no_grad():
        features = split.trunk(images)
    if not isinstance(features, Tensor) or features.ndim != 4:
        return None
    jacobian: Any = torch.autograd.functional.jacobian
    gradients: Tensor = jacobian(lambda maps: split.head(maps.clone()).mean(0), features)
    even = gradients.mean((3, 4), keepdim=True)
    if (gradients - even).abs().max() > 1e-3 * gradients.abs().max():
        return None
    return gradients.sum((1, 3, 4))[..., None, None].contiguous()


def _split(classifier: Classifier) -> _TrunkAndHead:
    architecture = find_architecture(classifier.network.architecture)
    backbone: Any = classifier.backbone
    if architecture.library == "timm":
        if getattr(backbone, "output_fmt", None) != "NHWC":
            return _TrunkAndHead(backbone.forward_features, backbone.forward_head)
        return _TrunkAndHead(
            lambda images: backbone.forward_features(images).permute(0, 3, 1, 2),
            lambda features: backbone.forward_head(features.permute(0, 2, 3, 1)),
        )
    if architecture.pooling is None:
        return _TrunkAndHead(backbone, lambda logits: logits)
    children = list(backbone.named_children())
    cut = [name for name, _ in children].index(architecture.pooling)
    trunk: list[Step] = [child for _, child in children[:cut]]
    if architecture.builder.startswith("densenet"):
        trunk.append(torch.relu)  # A function call in its `forward`, and so not among the children.
    head = [_pooled, *(child for name, child in children[cut:] if name != "avgpool")]
    return _TrunkAndHead(partial(_chain, trunk), partial(_chain, head))


def _pooled(features: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(features, 1).flatten(1)


def _chain(steps: Sequence[Step], start: Tensor) -> Tensor:
    return reduce(lambda value, step: step(value), steps, start)

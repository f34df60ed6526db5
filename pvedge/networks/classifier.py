"""A torchvision or timm backbone, wrapped with its input normalisation and output activation."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from pvedge.errors import ModelError, PvedgeError, first_line
from pvedge.model import Model
from pvedge.model.training import Network
from pvedge.networks import NO_WEIGHTS
from pvedge.networks.catalogue import PAPER_SIDE_PX, Architecture, Normalisation, find_architecture
from pvedge.networks.edge import EdgeNetwork


class Classifier(nn.Module):
    """From uint8 NHWC crops to one logit a label, "normal" first."""

    mean: Tensor
    gain: Tensor

    def __init__(self, backbone: nn.Module, network: Network, size: tuple[int, int]) -> None:
        super().__init__()
        self.backbone = backbone
        self.network = network
        self.size = size  # Width and height.
        self.register_buffer("mean", 255 * torch.tensor(network.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / (255 * torch.tensor(network.std).view(3, 1, 1)), persistent=False)

    def normalise(self, crops: Tensor) -> Tensor:
        """The backbone's input. The cast comes first because TensorRT cannot transpose uint8."""
        return (crops.float().permute(0, 3, 1, 2) - self.mean) * self.gain

    def forward(self, crops: Tensor) -> Tensor:
        logits: Tensor = self.backbone(self.normalise(crops))
        return logits

    def probabilities(self, logits: Tensor) -> Tensor:
        """One for each label. The defect score is 1 minus the first."""
        return logits.sigmoid() if self.network.multi_label else logits.softmax(1)

    def log_odds(self, logits: Tensor) -> Tensor:
        """The logit of the defect score."""
        return -logits[:, 0] if self.network.multi_label else logits[:, 1:].logsumexp(1) - logits[:, 0]

    def to_safetensors(self) -> bytes:
        """The weights under the library's own keys, so that its stock network loads them."""
        state = self.backbone.state_dict()
        plain = {
            key: value.cpu().clone(memory_format=torch.contiguous_format) for key, value in state.items()
        }
        return safetensors.torch.save(plain)


def restore_classifier(model: Model) -> Classifier:
    """The torch network of a trained model."""
    manifest = model.manifest
    if manifest.network is None or model.weights is None:
        raise ModelError(NO_WEIGHTS[manifest.kind])
    with torch.random.fork_rng(devices=[]):
        backbone = build_backbone(find_architecture(manifest.network.architecture), len(manifest.labels))
    try:
        backbone.load_state_dict(safetensors.torch.load(model.weights))
    except (RuntimeError, safetensors.SafetensorError) as error:
        versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
        raise ModelError(
            f"the model's weights do not fit this installation's {manifest.network.architecture}: "
            f"use the onnxruntime backend, or install what made it ({versions})"
        ) from error
    return Classifier(backbone, manifest.network, (manifest.geometry.width, manifest.geometry.height)).eval()


def build_backbone(architecture: Architecture, classes: int) -> Any:
    """The library's network with `classes` outputs and random weights."""
    if architecture.library == "timm":
        backbone = _build_timm(architecture.builder, classes)
        return EdgeNetwork(backbone, classes) if architecture.edge_head else backbone

    import torchvision

    options = {"aux_logits": False, "init_weights": False} if architecture.builder == "googlenet" else {}
    backbone = torchvision.models.get_model(architecture.builder, **options)
    features = backbone.get_submodule(architecture.last_layer).in_features
    backbone.set_submodule(architecture.last_layer, nn.Linear(features, classes))
    return backbone


def last_layers(architecture: Architecture, backbone: Any) -> tuple[str, ...]:
    """The key prefixes of the layers with one output a class. A few timm networks have two."""
    names = architecture.last_layer or backbone.pretrained_cfg["classifier"]
    return tuple(f"{name}." for name in ([names] if isinstance(names, str) else names))


def input_size(backbone: Any) -> tuple[int, int]:
    """Width and height: the paper's, unless the network takes no other size than its own."""
    config = getattr(backbone, "pretrained_cfg", {})
    if not config.get("fixed_input_size"):
        return PAPER_SIDE_PX, PAPER_SIDE_PX
    _, height, width = config["input_size"]
    return width, height


def normalisation(config: Mapping[str, Any]) -> Normalisation:
    """The mean and deviation in a timm configuration."""
    mean, std = (
        (float(red), float(green), float(blue)) for red, green, blue in (config["mean"], config["std"])
    )
    return mean, std


def _build_timm(name: str, classes: int) -> Any:
    import timm

    if not timm.is_model(name):
        similar = get_close_matches(name, [*timm.list_models(), *timm.list_pretrained()])
        cure = f"did you mean {', '.join(similar)}?" if similar else "timm.list_pretrained() gives the names"
        raise PvedgeError(f"timm has no model named {name!r}: {cure}")
    try:
        return timm.create_model(name, num_classes=classes)
    except RuntimeError as error:
        known = timm.list_pretrained(name.split(".")[0] + ".*")
        raise PvedgeError(
            f"timm cannot build {name!r} ({first_line(error)}): choose {', '.join(known) or 'another'}"
        ) from error

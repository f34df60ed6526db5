"""The weights that training starts from: the architecture's own, a hub's, a local file's, or none."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import torch

from pvedge._internal.files import StrPath, atomic_write
from pvedge.errors import ModelError, first_line
from pvedge.model.training import Network
from pvedge.networks.catalogue import RANDOM_START, Architecture, Normalisation, find_architecture
from pvedge.networks.classifier import Classifier, build_backbone, input_size, last_layers, normalisation
from pvedge.networks.weights import describe_file, load_state, read_state

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = (".bin", ".ckpt", ".pt", ".pth", ".safetensors")
_TIMEOUT_S = 10


@dataclass(frozen=True)
class _InitialWeights:
    origin: str
    file: Path | None = None
    normalisation: Normalisation | None = None


def pretrained_classifier(
    arch: str, weights: StrPath | None, classes: int, *, multi_label: bool
) -> Classifier:
    """A classifier to train. Its last layer is new; all else comes from `weights`, or this raises."""
    architecture = find_architecture(arch)
    backbone = build_backbone(architecture, classes)
    initial = _default_weights(architecture, backbone) if weights is None else _named_weights(weights)
    if initial.file:
        source, fresh = os.fspath(weights or initial.origin), last_layers(architecture, backbone)
        fresh += backbone.unused_keys if architecture.edge_head else ()
        load_state(backbone, read_state(initial.file), source=source, arch=arch, fresh=fresh)
    # timm starts an EfficientNet's or MobileNet's last layer at 1 / sqrt(classes), which for two classes
    # gives logits near 10: undoing that would take the first epochs, and damage the features.
    for prefix in last_layers(architecture, backbone):
        if isinstance(layer := backbone.get_submodule(prefix.rstrip(".")), torch.nn.Linear | torch.nn.Conv2d):
            layer.reset_parameters()
    mean, std = architecture.normalisation or initial.normalisation or normalisation(backbone.pretrained_cfg)
    network = Network(architecture=arch, mean=mean, std=std, origin=initial.origin, multi_label=multi_label)
    return Classifier(backbone, network, input_size(backbone))


def _named_weights(weights: StrPath) -> _InitialWeights:
    if weights == RANDOM_START:
        return _InitialWeights("random weights")
    name, path = os.fspath(weights), Path(weights)
    if path.is_file():
        return _InitialWeights(describe_file(path), path)
    if name != weights or path.suffix.lower() in _FILE_SUFFIXES or not _HUB_NAME.fullmatch(name):
        raise ModelError(
            f"no file of weights at {name}: give a file, or a hub name like timm/resnet50.a1_in1k"
        )
    repository = name if "/" in name else f"timm/{name}"
    try:
        own = normalisation(json.loads(_from_hub(repository, "config.json").read_bytes())["pretrained_cfg"])
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{repository} is not a timm checkpoint: give one that is, or a local state dict"
        ) from error
    return _InitialWeights(repository, _from_hub(repository, "model.safetensors"), own)


def _default_weights(architecture: Architecture, backbone: Any) -> _InitialWeights:
    if architecture.library == "torchvision":
        return _from_torchvision(architecture)
    repository = backbone.pretrained_cfg.get("hf_hub_id")
    if not repository:
        raise ModelError(
            f"timm has no weights for {architecture.builder} on the hub: "
            "choose a name from timm.list_pretrained(), or give --weights"
        )
    return _InitialWeights(repository, _from_hub(repository, "model.safetensors"))


def _from_hub(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The cache comes first: a machine without a network would otherwise wait on every run.
    cached = try_to_load_from_cache(repository, name)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))
    except Exception as error:  # Its HTTP library, and so its errors, change between versions.
        raise ModelError(
            f"cannot download {name} of {repository} from the Hugging Face hub ({first_line(error)}): "
            "check the name and the network, or fetch model.safetensors elsewhere and give it as --weights"
        ) from error


def _from_torchvision(architecture: Architecture) -> _InitialWeights:
    import torchvision

    weights = torchvision.models.get_model_weights(architecture.builder).DEFAULT
    file = Path(torch.hub.get_dir(), "checkpoints", weights.url.rpartition("/")[2])
    if not file.is_file():
        try:
            data = _download(weights.url, sha256_start=file.stem.rpartition("-")[2])
        except (OSError, HTTPException) as error:
            raise ModelError(
                f"cannot download {weights.url} ({first_line(error)}): "
                f"use --arch {architecture.hub_alternative}, whose weights are on the Hugging Face hub, "
                f"or fetch the file elsewhere and put it at {file}"
            ) from error
        with atomic_write(file) as cache:
            cache.write(data)
    return _InitialWeights(f"torchvision's {weights}", file)


def _download(url: str, sha256_start: str) -> bytes:
    # torch.hub's own download has no timeout, so it hangs behind a firewall that drops packets.
    with urlopen(url, timeout=_TIMEOUT_S) as response:
        data: bytes = response.read()
    if not hashlib.sha256(data).hexdigest().startswith(sha256_start):
        raise OSError("what came has the wrong checksum")
    return data

"""A checkpoint of the PharmaVision code, as a model."""

import torch

from pvedge._internal.files import StrPath
from pvedge.data import NORMAL
from pvedge.errors import ModelError
from pvedge.locating.crops import upright_geometry
from pvedge.model import Model
from pvedge.model.training import Network
from pvedge.networks.catalogue import find_architecture
from pvedge.networks.classifier import Classifier, build_backbone, input_size, last_layers, normalisation
from pvedge.networks.hardware import seeded, torch_threads
from pvedge.networks.weights import describe_file, load_state, read_state
from pvedge.training.packaging import CHECKED_CROPS, drawn_crops, package


def imported_model(checkpoint: StrPath, arch: str, labels: tuple[str, ...]) -> Model:
    """The model of a state dict whose outputs are `labels`. Its last layer is reordered, "normal" first."""
    architecture, state = find_architecture(arch), read_state(checkpoint)
    with torch_threads(None), seeded(0, 0, torch.device("cpu")):
        backbone = build_backbone(architecture, len(labels))
        last = last_layers(architecture, backbone)
        load_state(backbone, state, source=str(checkpoint), arch=arch, fresh=last)
        order = sorted(range(len(labels)), key=lambda index: labels[index] != NORMAL)
        for key in [key for key in state if key.startswith(last) and state[key].ndim]:
            if len(state[key]) != len(labels):
                raise ModelError(
                    f"{checkpoint} has {len(state[key])} classes, and --classes names {len(labels)}: "
                    "name them all, or start a training from this file with `pvedge train --weights`"
                )
            state[key] = state[key][order]
        load_state(backbone, state, source=str(checkpoint), arch=arch)

        mean, std = architecture.normalisation or normalisation(backbone.pretrained_cfg)
        origin = f"{describe_file(checkpoint)}, imported with the classes {','.join(labels)}"
        size = input_size(backbone)
        classifier = Classifier(backbone, Network(architecture=arch, mean=mean, std=std, origin=origin), size)
        ordered = tuple(labels[index] for index in order)
        return package(classifier, ordered, upright_geometry(*size), drawn_crops(size, CHECKED_CROPS))

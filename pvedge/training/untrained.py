"""A model of random weights, for timing an architecture without downloading anything."""

import torch
from torch.optim.swa_utils import update_bn

from pvedge.data import DEFECTIVE, NORMAL
from pvedge.locating.crops import upright_geometry
from pvedge.model import Model
from pvedge.networks.catalogue import RANDOM_START
from pvedge.networks.hardware import seeded
from pvedge.networks.pretrained import pretrained_classifier
from pvedge.training.packaging import drawn_crops, package


def untrained_model(arch: str) -> Model:
    """Two classes, as in the paper. Its scores mean nothing."""
    with seeded(0, 0, torch.device("cpu")):
        classifier = pretrained_classifier(arch, RANDOM_START, 2, multi_label=False)
        crops = drawn_crops(classifier.size, 4)
        # Without real statistics, activations shrink to denormals or explode, and either changes the time.
        update_bn([torch.from_numpy(crops)], classifier)
    return package(classifier, (NORMAL, DEFECTIVE), upright_geometry(*classifier.size), crops)

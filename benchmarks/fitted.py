"""A classifier in seconds: a fixed network, of which only the last layer is fitted."""

import torch
from torch import Tensor, nn

from pvedge.data import DEFECTIVE, NORMAL
from pvedge.deploy.tablets import TabletSet
from pvedge.model import Model
from pvedge.networks.catalogue import RANDOM_START, find_architecture
from pvedge.networks.classifier import last_layers
from pvedge.networks.hardware import seeded
from pvedge.networks.pretrained import pretrained_classifier
from pvedge.training.packaging import package

_BATCH = 8


def fitted_model(arch: str, cases: TabletSet, pretrained: bool) -> Model:
    """Without `pretrained` the trunk is random, with the batch statistics of these tablets."""
    crops, features = torch.from_numpy(cases.crops()), []
    with seeded(0, 0, torch.device("cpu")), torch.no_grad():
        classifier = pretrained_classifier(arch, None if pretrained else RANDOM_START, 2, multi_label=False)
        classifier.eval()
        norms = [each for each in classifier.modules() if isinstance(each, nn.BatchNorm2d)]
        if norms and not pretrained:
            for norm in norms:
                norm.train().momentum = 1.0
            classifier(crops[:: len(crops) // _BATCH])
        (prefix,) = last_layers(find_architecture(arch), classifier.backbone)
        last = classifier.backbone.get_submodule(prefix.rstrip("."))
        assert isinstance(last, nn.Linear | nn.Conv2d)
        with last.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0].flatten(1))):
            for batch in torch.split(crops, _BATCH):
                classifier.eval()(batch)
    slopes, bias = _logistic(torch.cat(features), torch.tensor([case.defective for case in cases.items]))
    signs = torch.tensor([-0.5, 0.5])
    last.load_state_dict({"weight": signs.outer(slopes).reshape(last.weight.shape), "bias": signs * bias})
    return package(classifier, (NORMAL, DEFECTIVE), cases.manifest.geometry, crops[[0, -1]].numpy())


def _logistic(features: Tensor, defective: Tensor) -> tuple[Tensor, Tensor]:
    """Logistic regression with a unit penalty, on centred features whose mean variance is 1."""
    mean = features.mean(0)
    scale = (features - mean).square().mean().sqrt()
    slopes, bias = torch.zeros_like(mean, requires_grad=True), torch.zeros((), requires_grad=True)
    optimiser: torch.optim.Optimizer = torch.optim.LBFGS(
        [slopes, bias], max_iter=200, line_search_fn="strong_wolfe"
    )

    def loss() -> float:
        optimiser.zero_grad()
        logits = (features - mean) / scale @ slopes + bias
        entropy = nn.functional.binary_cross_entropy_with_logits(logits, defective.float(), reduction="sum")
        total = entropy + slopes.square().sum() / 2
        torch.autograd.backward(total)
        return total.item()

    optimiser.step(loss)
    return slopes.detach() / scale, (bias - slopes @ mean / scale).detach()

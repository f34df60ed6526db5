import json

import pytest
import torch

from pvedge.errors import PvedgeError
from pvedge.networks.catalogue import PAPER_ARCHITECTURES, find_architecture
from pvedge.networks.classifier import build_backbone


@pytest.mark.parametrize("arch", PAPER_ARCHITECTURES)
def test_parameters_match_the_published_figures(shared_data, arch):
    published = json.loads((shared_data.parent / "published-figures.json").read_bytes())["efficiency_rtx3060"]
    assert published.keys() == PAPER_ARCHITECTURES.keys()
    with torch.device("meta"):
        millions = sum(each.numel() for each in build_backbone(find_architecture(arch), 2).parameters()) / 1e6
    # timm's DLA-34 is 0.04 M under the paper's.
    assert millions == pytest.approx(published[arch]["params_m"], abs=0.05 if arch == "dla34" else 0.01)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("ResNet-50", "choose resnet50,"),
        ("yolo", "alexnet, vgg19.*timm:NAME"),
        ("timm:resnet18x", "did you mean resnet18"),
        ("timm:resnet18.nothing", "resnet18.a1_in1k"),
        ("timm:", "list_pretrained"),
    ],
)
def test_an_unknown_architecture_gets_suggestions(name, cure):
    with pytest.raises(PvedgeError, match=cure):
        build_backbone(find_architecture(name), 2)

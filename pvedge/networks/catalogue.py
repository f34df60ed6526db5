"""The architectures by name: the PharmaVision paper's twelve, `edge`, and `timm:NAME`."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from pvedge.errors import PvedgeError

TIMM_PREFIX = "timm:"
RANDOM_START = "none"
PAPER_SIDE_PX = 224

Triple = tuple[float, float, float]
Normalisation = tuple[Triple, Triple]
IMAGENET: Normalisation = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@dataclass(frozen=True)
class Architecture:
    """How to build one network."""

    library: Literal["torchvision", "timm"]
    builder: str
    """The library's own name for it."""
    normalisation: Normalisation | None = IMAGENET
    """The mean and standard deviation. None takes them from the pretrained weights."""
    last_layer: str = ""
    """torchvision only; timm names its own."""
    pooling: str | None = None
    """torchvision only: the child at which the head, from global average pooling on, starts."""
    hub_alternative: str = "timm:resnet50.a1_in1k"
    edge_head: bool = False
    """Whether only its first stages are kept, inside an `EdgeNetwork`."""
    learning_rate: float | None = None
    """None takes the paper's."""


PAPER_ARCHITECTURES = {
    "alexnet": Architecture("torchvision", "alexnet", last_layer="classifier.6"),
    "vgg19": Architecture("torchvision", "vgg19", last_layer="classifier.6"),
    # ImageNet normalisation followed by the `transform_input` of the default weights comes to this.
    "googlenet": Architecture(
        "torchvision", "googlenet", ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)), "fc", "avgpool"
    ),
    "resnet50": Architecture("torchvision", "resnet50", last_layer="fc", pooling="avgpool"),
    "densenet169": Architecture("torchvision", "densenet169", last_layer="classifier", pooling="classifier"),
    "xception": Architecture("timm", "legacy_xception"),
    "dla34": Architecture("timm", "dla34"),
    "shufflenet_v2": Architecture(
        "torchvision",
        "shufflenet_v2_x1_0",
        last_layer="fc",
        pooling="fc",
        hub_alternative="timm:mobilenetv4_conv_small.e2400_r224_in1k",
    ),
    "mobilenet_v3_small": Architecture(
        "torchvision",
        "mobilenet_v3_small",
        last_layer="classifier.3",
        pooling="avgpool",
        hub_alternative="timm:mobilenetv3_small_100.lamb_in1k",
    ),
    "efficientnet_v2_s": Architecture(
        "torchvision",
        "efficientnet_v2_s",
        last_layer="classifier.1",
        pooling="avgpool",
        hub_alternative="timm:tf_efficientnetv2_s.in21k_ft_in1k",
    ),
    "vit_b_32": Architecture("torchvision", "vit_b_32", last_layer="heads.head"),
    "swin_b": Architecture("torchvision", "swin_b", last_layer="head", pooling="avgpool"),
}

# Its new hidden layer needs a higher rate than the paper's, but 1e-3 destroys the pretrained features.
_EDGE = Architecture("timm", "mobilenetv4_conv_small.e2400_r224_in1k", edge_head=True, learning_rate=3e-4)
ARCHITECTURES = {**PAPER_ARCHITECTURES, "edge": _EDGE}


def find_architecture(name: str) -> Architecture:
    """The architecture of that name. Whether timm knows a `timm:` name shows only when it is built."""
    if name.startswith(TIMM_PREFIX):
        return Architecture("timm", name.removeprefix(TIMM_PREFIX), normalisation=None)
    if name in ARCHITECTURES:
        return ARCHITECTURES[name]
    choices = get_close_matches(name.lower(), ARCHITECTURES, cutoff=0.8) or ARCHITECTURES
    raise PvedgeError(
        f"there is no architecture named {name!r}: choose {', '.join(choices)}, or timm:NAME for a timm model"
    )

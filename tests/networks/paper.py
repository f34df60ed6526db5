"""The PharmaVision code's networks and preprocessing, written from its description and without pvedge."""

import timm
import torch
from PIL import Image
from torch import nn
from torchvision import models, transforms

LIGHT = ("googlenet", "mobilenet_v3_small", "shufflenet_v2")

preprocess = transforms.Compose(
    [
        transforms.Resize((224, 224)),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


def network(arch, classes=2):
    if arch in ("xception", "dla34"):
        return timm.create_model({"xception": "legacy_xception"}.get(arch, arch), num_classes=classes)
    if arch == "googlenet":
        return models.googlenet(
            num_classes=classes, aux_logits=False, init_weights=False, transform_input=True
        )
    return models.get_model({"shufflenet_v2": "shufflenet_v2_x1_0"}.get(arch, arch), num_classes=classes)


def batch(paths):
    return torch.stack([preprocess(Image.open(path).convert("RGB")) for path in paths])


@torch.no_grad()
def enliven(net, images):
    """Make a random network tell `images` apart. As built, it gives them all one answer."""

    def fit(layer, inputs):
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        layer.running_mean.copy_(mean)
        layer.running_var.copy_(variance + variance.mean())  # Nearly dead channels would magnify rounding.

    last = [layer for layer in net.modules() if isinstance(layer, nn.Linear | nn.Conv2d)][-1]
    last.reset_parameters()  # ViT's starts at zero.
    hooks = [
        each.register_forward_pre_hook(fit) for each in net.modules() if isinstance(each, nn.BatchNorm2d)
    ]
    logits = net.eval()(images)
    for hook in hooks:
        hook.remove()
    last.bias -= logits.mean(0)
    for tensor in (last.weight, last.bias):
        tensor /= 2 * logits.std(0).mean()
    return net

"""What each network is asked to get right."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from export.locator.batches import Patch, Picture
from export.locator.examples import UNKNOWN
from export.locator.networks import Finder, Outliner, finder_input
from pvedge.synthetic.fields import Bytes, Rng


def as_batch(pictures: list[Bytes]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float()


def finder_loss(finder: Finder, pictures: list[Picture]) -> Tensor:
    """CenterNet's focal loss on the heat, and L1 on offset and size."""
    rgb = as_batch([each.pixels for each in pictures])
    maps = torch.from_numpy(np.stack([each.maps for each in pictures]))
    with torch.autocast("cpu"):
        cells = finder(finder_input(rgb))
    logit, heat, taught, weight = cells[:, 0], maps[:, 0], maps[:, 1], maps[:, 2]
    chance, centre = logit.sigmoid(), heat >= 1
    missed = -functional.logsigmoid(logit) * (1 - chance) ** 2
    invented = -functional.logsigmoid(-logit) * chance**2 * (1 - heat) ** 4 * taught
    shape = ((cells[:, 1:] - maps[:, 3:]).abs().sum(dim=1) * weight).sum()
    return torch.stack([torch.where(centre, missed, invented).sum(), 2 * shape]) / centre.sum().clamp(min=1)


def outliner_loss(outliner: Outliner, patches: list[Patch], rng: Rng) -> Tensor:
    """Cross-entropy on the mask, on being a tablet and on being a fragment; L1 on the blur."""
    turns, flip = int(rng.integers(4)), rng.choice([1, -1])
    rgb = as_batch([np.rot90(each.pixels[::flip], turns) for each in patches])
    masks = torch.from_numpy(np.stack([np.rot90(each.mask[::flip], turns) for each in patches])) / 255
    labels = torch.tensor([each[2:] for each in patches], dtype=torch.float32)
    (outlined, box_only), truth = labels.T[:2, :, None, None], labels[:, 2:].nan_to_num()
    with torch.autocast("cpu"):
        mask, classes = outliner(rgb.contiguous(memory_format=torch.channels_last))
    known = outlined * (1 - box_only * ((masks - UNKNOWN / 255).abs() < 0.49))
    entropy = functional.binary_cross_entropy_with_logits
    errors = torch.hstack(
        [entropy(classes[:, :2], truth[:, :2], reduction="none"), (classes - truth)[:, 2:].abs()]
    )
    weights = labels[:, 2:].isfinite() * torch.tensor([2, 1.5, 2.5])
    return torch.cat([10 * entropy(mask[:, 0], masks, known)[None], (errors * weights).mean(dim=0)])

"""Train both networks together on fresh scenes: python -m export.locator.train DATA SCENERY CHECKPOINT"""

from collections import deque
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from export.locator.batches import (
    FinderSample,
    MinedScene,
    OutlinerSample,
    batch,
    finder_sample,
    outliner_sample,
)
from export.locator.finder_graph import proposals
from export.locator.networks import Finder, Outliner, as_batch, finder_input
from export.locator.scenes import UNKNOWN, SceneGenerator, TrainingScene
from pvedge.synthetic.fields import Rng

_POOL = 2500
_PICTURES = 40
_PATCHES = 80
_REPORT_EVERY = 250
_LOSSES = ("heat", "shape", "mask", "tablet", "fragment", "blur")


def finder_loss(finder: Finder, pictures: list[FinderSample]) -> Tensor:
    """CenterNet's focal loss on the heat map, and L1 on offset and size."""
    rgb = as_batch([each.pixels for each in pictures])
    maps = torch.from_numpy(np.stack([each.maps for each in pictures]))
    with torch.autocast("cpu"):
        cells = finder(finder_input(rgb))
    logit, heat, valid, weight = cells[:, 0], maps[:, 0], maps[:, 1], maps[:, 2]
    probability, centre = logit.sigmoid(), heat >= 1
    positive = -functional.logsigmoid(logit) * (1 - probability) ** 2
    negative = -functional.logsigmoid(-logit) * probability**2 * (1 - heat) ** 4 * valid
    shape = ((cells[:, 1:] - maps[:, 3:]).abs().sum(dim=1) * weight).sum()
    return torch.stack([torch.where(centre, positive, negative).sum(), 2 * shape]) / centre.sum().clamp(min=1)


def outliner_loss(outliner: Outliner, patches: list[OutlinerSample], rng: Rng) -> Tensor:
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


class MuonWithAdamW:
    """Muon for the weight matrices, which needs about half of Adam's steps; AdamW for the rest."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._matrices = [each for each in network.parameters() if each.dim() > 1 and len(each) > 16]
        self._views = [nn.Parameter(_flat(each.data)) for each in self._matrices]
        others = [each for each in network.parameters() if each.dim() == 1 or len(each) <= 16]
        self._parts = [
            torch.optim.Muon(self._views, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.01, fused=True),
        ]

    def step(self, loss: Tensor, rate: float) -> None:
        self._network.zero_grad()
        torch.autograd.backward(loss)
        for view, matrix in zip(self._views, self._matrices, strict=True):
            view.grad = None if matrix.grad is None else _flat(matrix.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()


def _flat(weight: Tensor) -> Tensor:
    """A channels-last kernel as a matrix that shares its memory."""
    return weight.movedim(1, -1).view(len(weight), -1)


@torch.no_grad()
def _mine(finder: Finder, example: TrainingScene, rng: Rng) -> MinedScene:
    downscale = int(rng.choice([1, 2, 2]))
    found = proposals(finder.eval(), as_batch([np.asarray(example.image.reduce(downscale))]), min_score=0.12)
    finder.train()
    return MinedScene.of(example, found * (downscale, downscale, downscale, 1))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("scenery", type=click.Path(exists=True, path_type=Path))
@click.argument("checkpoint", type=click.Path(path_type=Path))
@click.option("--steps", default=28000, show_default=True)
@click.option("--rate", default=3e-3, show_default=True, help="The highest learning rate.")
@click.option("--start", type=click.Path(exists=True, path_type=Path), help="Go on from this checkpoint.")
@click.option("--seed", default=0, show_default=True)
def main(
    data: Path, scenery: Path, checkpoint: Path, steps: int, rate: float, start: Path | None, seed: int
) -> None:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    finder, outliner = Finder(), Outliner()
    both = nn.ModuleDict({"finder": finder, "outliner": outliner})
    if start:
        both.load_state_dict(torch.load(start))
    optimiser = MuonWithAdamW(both.to(memory_format=torch.channels_last))
    generator = SceneGenerator(data, scenery, rng)
    pool: deque[MinedScene] = deque(maxlen=_POOL)
    history = []
    for step in range(1, steps + 1):
        for _ in range(1 if pool else 300):
            pool.append(_mine(finder, generator.example(), rng))
        pictures, patches = (
            batch(finder_sample, _PICTURES, pool, rng),
            batch(outliner_sample, _PATCHES, pool, rng),
        )
        losses = torch.cat([finder_loss(finder, pictures), outliner_loss(outliner, patches, rng)])
        optimiser.step(losses.sum(), rate * min(step / 100, 1.01 - step / steps))
        history.append(losses.detach())
        if step % _REPORT_EVERY == 0 or step == steps:
            means = torch.stack(history[-_REPORT_EVERY:]).mean(dim=0).tolist()
            click.echo(f"step {step}: " + ", ".join(map("{} {:.3f}".format, _LOSSES, means)))
            torch.save(both.state_dict(), checkpoint)


if __name__ == "__main__":
    main()

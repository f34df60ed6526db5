"""Train both networks together on fresh scenes: python -m export.locator.train DATA SCENERY CHECKPOINT"""

from collections import deque
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn

from export.locator.batches import Lesson, batch, patch, picture
from export.locator.examples import Example, Studio
from export.locator.finder_graph import guesses
from export.locator.losses import as_batch, finder_loss, outliner_loss
from export.locator.networks import Finder, Outliner
from pvedge.synthetic.fields import Rng

_POOL = 2500
_PICTURES = 40
_PATCHES = 80
_REPORT_EVERY = 250
_LOSSES = ("heat", "shape", "mask", "tablet", "fragment", "blur")


class Optimiser:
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
def _lesson(finder: Finder, example: Example, rng: Rng) -> Lesson:
    shrink = int(rng.choice([1, 2, 2]))
    found = guesses(finder.eval(), as_batch([np.asarray(example.image.reduce(shrink))]), least_heat=0.12)
    finder.train()
    return Lesson.of(example, found * (shrink, shrink, shrink, 1))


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
    optimiser = Optimiser(both.to(memory_format=torch.channels_last))
    studio = Studio(data, scenery, rng)
    pool: deque[Lesson] = deque(maxlen=_POOL)
    history = []
    for step in range(1, steps + 1):
        for _ in range(1 if pool else 300):
            pool.append(_lesson(finder, studio.example(), rng))
        pictures, patches = batch(picture, _PICTURES, pool, rng), batch(patch, _PATCHES, pool, rng)
        losses = torch.cat([finder_loss(finder, pictures), outliner_loss(outliner, patches, rng)])
        optimiser.step(losses.sum(), rate * min(step / 100, 1.01 - step / steps))
        history.append(losses.detach())
        if step % _REPORT_EVERY == 0 or step == steps:
            means = torch.stack(history[-_REPORT_EVERY:]).mean(dim=0).tolist()
            click.echo(f"step {step}: " + ", ".join(map("{} {:.3f}".format, _LOSSES, means)))
            torch.save(both.state_dict(), checkpoint)


if __name__ == "__main__":
    main()

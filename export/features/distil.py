"""Train the student on what `targets` wrote: python -m export.features.distil FOLDER CHECKPOINT

Each example is flipped, turned and lit anew while its target stays, so the features ignore all three.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from export.features.augmentation import narrowed, random_pose, relit
from export.features.student import WIDTH, Student
from export.locator import fitting

_BATCH = 16
_MEASURED_SHARDS = 48
_MEAN_WEIGHT = 0.25  # Of a picture's mean feature, which tells products apart but shows no damage.
_RIDGE = 0.5


class Targets:
    """The teacher's features less what they say of position, whitened, in their main `WIDTH` directions."""

    def __init__(self, shards: list[tuple[Tensor, Tensor]]) -> None:
        by_grid = defaultdict(list)
        for _, features in shards:
            by_grid[features.shape[2:]].append(features.float().mean(dim=0))
        self._position = {grid: _one_sided(torch.stack(means).mean(dim=0)) for grid, means in by_grid.items()}
        measured = [(self._tokens(features), _cover(crops)) for crops, features in shards[:_MEASURED_SHARDS]]
        self._mean = torch.cat([_mean(tokens, cover) for tokens, cover in measured]).mean(dim=(0, 1))
        rows = torch.cat(
            [_balanced(tokens - self._mean, cover)[cover[..., 0] > 0] for tokens, cover in measured]
        )
        variances, directions = torch.linalg.eigh(rows.T @ rows / len(rows))
        self._whitening = (directions / (variances + _RIDGE * variances.mean()).sqrt())[:, -WIDTH:]

    def __call__(self, features: Tensor) -> Tensor:
        """Batch x rows x columns x `WIDTH`."""
        return torch.unflatten((self._tokens(features) - self._mean) @ self._whitening, 1, features.shape[2:])

    def _tokens(self, features: Tensor) -> Tensor:
        return (features - self._position[features.shape[2:]]).flatten(2).transpose(1, 2)


def _one_sided(mean: Tensor) -> Tensor:
    """The part of a mean feature map that a flip would change."""
    symmetric = (mean + mean.flip(1) + mean.flip(2) + mean.flip(1, 2)) / 4
    return mean - ((symmetric + symmetric.mT) / 2 if mean.shape[1] == mean.shape[2] else symmetric)


def _cover(crops: Tensor) -> Tensor:
    """Batch x patches x 1: whether a patch shows the object."""
    return (functional.avg_pool2d((crops[:, ::4, ::4, 0] > 0).float(), 4) > 0.1).flatten(1)[..., None].float()


def _mean(tokens: Tensor, cover: Tensor) -> Tensor:
    return (tokens * cover).sum(dim=1, keepdim=True) / cover.sum(dim=1, keepdim=True).clamp(min=1)


def _balanced(tokens: Tensor, cover: Tensor) -> Tensor:
    return tokens - (1 - math.sqrt(_MEAN_WEIGHT)) * _mean(tokens, cover)


def _tokens(student: Student, rgb: Tensor) -> Tensor:
    """The student's features of masked crops in another light."""
    with torch.no_grad(), torch.autocast("cpu"):
        rgb = rgb.contiguous(memory_format=torch.channels_last)
        shallow = student.stem(student.normalised(relit(rgb), rgb[:, :1] > 0)).float()
    deep = student.stages(shallow)
    with torch.autocast("cpu"):
        return student.head(shallow, deep).float()


def _error(differences: Tensor, cover: Tensor, weights: Tensor) -> Tensor:
    return (_balanced(differences, cover).square() * weights).mean() / weights.mean()


def plain_losses(student: Student, crops: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """The mean squared error on the object."""
    cover, tokens = _cover(crops), _tokens(student, crops.permute(0, 3, 1, 2).float())
    return {"error": _error(tokens - targets.flatten(1, 2), cover, cover)}


def refining_losses(student: Student, crops: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """The error above all on patches that are rare in their picture, and between two poses of one object."""
    crops, targets = crops[::2], targets[::2]
    rgb = crops.permute(0, 3, 1, 2).float()
    moved, back = random_pose(narrowed(rgb), targets.shape[1:3])
    own, other = _tokens(student, torch.cat([narrowed(rgb), moved])).chunk(2)
    grid = torch.unflatten(other.mT, 2, targets.shape[1:3])
    other = functional.grid_sample(grid, back, "bicubic", "border", align_corners=False).flatten(2).mT
    cover, targets = _cover(crops), targets.flatten(1, 2)
    weights = cover * _rarity(targets, cover)
    in_both = (back.abs().amax(dim=3) < 1).flatten(1)[..., None]
    return {
        "error": _error(own - targets, cover, weights),
        "moved": _error(other - targets, cover * in_both, weights * in_both) / 2,
        "pose": _error(own - other, cover * in_both, cover * in_both),
    }


def _rarity(targets: Tensor, cover: Tensor) -> Tensor:
    """Each patch's squared distance to its fourth nearest in the picture, over the mean of those."""
    squared = torch.cdist(targets, targets).topk(5, largest=False).values[..., -1:].square()
    return (squared / _mean(squared, cover)).clamp(0.3, 5)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("checkpoint", type=click.Path(path_type=Path))
@click.option("--steps", default=7000, show_default=True, help="Two fifths as many then refine it.")
def main(folder: Path, checkpoint: Path, steps: int) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng, student = np.random.default_rng(0), Student()
    shards = [torch.load(path, mmap=True) for path in sorted(folder.glob("*.pt"))]
    targets_of = Targets(shards)

    def step(losses: Callable[..., dict[str, Tensor]]) -> dict[str, Tensor]:
        crops, features = shards[rng.integers(len(shards))]
        chosen = torch.from_numpy(rng.choice(len(crops), _BATCH, replace=False))
        flips = [axis for axis in (1, 2) if rng.random() < 0.5]
        pair = [each.flip(flips) for each in (crops[chosen], targets_of(features[chosen]))]
        if crops.shape[1] == crops.shape[2] and rng.random() < 0.5:
            pair = [each.transpose(1, 2) for each in pair]
        return losses(student, *pair)

    fitting.fit(student, partial(step, plain_losses), steps, checkpoint)
    fitting.fit(student, partial(step, refining_losses), steps * 7 // 5, checkpoint)


if __name__ == "__main__":
    main()

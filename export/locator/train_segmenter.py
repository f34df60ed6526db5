"""Train the segmenter: python -m export.locator.train_segmenter DATA LABELS SCENERY CHECKPOINT"""

from functools import partial
from itertools import cycle
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from export.locator import fitting
from export.locator.arguments import scene_sources
from export.locator.networks import Segmenter, as_batch, segmenter_input
from export.locator.overviews import Overview, overview
from export.locator.scenes import SceneGenerator

# Small views teach the most for their cost, but only large ones show what a whole overview does. Each step
# has both, so that the statistics of batch normalisation suit both.
_SMALL = ((128, 128), 14), ((160, 96), 14), ((192, 160), 8)
_LARGE = ((384, 288), 3), ((320, 320), 3), ((416, 224), 4), ((256, 256), 5)


def loss(segmenter: Segmenter, views: list[Overview]) -> Tensor:
    """Weighted cross-entropy, and more on the worst cells: a few make a false object, or split one."""
    cores, weights = (torch.from_numpy(np.stack(each)) for each in list(zip(*views, strict=True))[1:])
    with torch.autocast("cpu"):
        logits = segmenter(segmenter_input(as_batch([each.pixels for each in views])))
    errors = functional.binary_cross_entropy_with_logits(logits, cores, reduction="none")
    far, deep = _clear_cells(cores)
    worst = [(errors * (weights > 0) * cells).flatten(1).topk(12).values.mean() for cells in (far, deep)]
    return 10 * (errors * weights).mean() + 0.1 * worst[0] + 0.15 * worst[1]


def _clear_cells(cores: Tensor) -> tuple[Tensor, Tensor]:
    """Those far from any core, and those deep in one."""
    far = [cv2.dilate(each, np.ones((9, 9), np.uint8)) == 0 for each in cores.numpy()]
    deep = [cv2.erode(each, np.ones((5, 5), np.uint8)) == 1 for each in cores.numpy()]
    return torch.from_numpy(np.stack(far)), torch.from_numpy(np.stack(deep))


@click.command(help=__doc__)
@scene_sources
@click.argument("checkpoint", type=click.Path(path_type=Path))
@click.option("--steps", default=57000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(data: Path, labels: Path, scenery: Path, checkpoint: Path, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    rng, segmenter = np.random.default_rng(seed), Segmenter()
    pools = fitting.pools(SceneGenerator(data, labels, scenery, rng).scene)
    shapes = {"small": cycle(_SMALL), "large": cycle(_LARGE)}

    def losses() -> dict[str, Tensor]:
        pool, named = next(pools), {}
        for name, (size, count) in zip(shapes, map(next, shapes.values()), strict=True):
            views = fitting.batch(partial(overview, size=size, rng=rng), count, pool, rng)
            named[name] = loss(segmenter, views)
        return named

    fitting.fit(segmenter, losses, steps, checkpoint)


if __name__ == "__main__":
    main()

"""Train the outliner and its refiner:

python -m export.locator.train_outliner DATA LABELS SCENERY SEGMENTER CHECKPOINT

SEGMENTER is a checkpoint whose mistakes are the negative examples. An early one makes more of them.
"""

from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from export.locator import fitting, polygons
from export.locator.arguments import EXISTING, scene_sources
from export.locator.networks import Outliner, Refiner, Segmenter, as_batch, segmenter_input
from export.locator.patches import MinedScene, Patch, Strips, patch, strips
from export.locator.scenes import SceneGenerator, TrainingScene
from export.locator.sizes import CELL_PX, LEAST_INSET_PX, STRIP_SAMPLES
from pvedge.synthetic.fields import Rng

_PATCHES = 64
_STRIPS = 20
_CLASS_WEIGHTS = {"object": 2, "fragment": 2, "overlap": 2, "blur": 2.5}
_MINED_LOGIT = -1.5
_INEXACT_WEIGHT = 0.25


def outliner_losses(outliner: Outliner, patches: list[Patch]) -> dict[str, Tensor]:
    """Cross-entropy on the mask and the classes, and L1 on the blur."""
    masks = torch.from_numpy(np.stack([each.mask for each in patches])) / 255
    outlined = torch.tensor([float(each.outlined) for each in patches])[:, None, None]
    labels = torch.tensor([each.classes for each in patches], dtype=torch.float32)
    with torch.autocast("cpu"):
        mask, classes = outliner(as_batch([each.pixels for each in patches]))
    entropy, truth = functional.binary_cross_entropy_with_logits, labels.nan_to_num()
    errors = torch.hstack(
        [entropy(classes[:, :3], truth[:, :3], reduction="none"), (classes - truth)[:, 3:].abs()]
    )
    means = zip(_CLASS_WEIGHTS.items(), (errors * labels.isfinite()).mean(dim=0), strict=True)
    return {"mask": 10 * entropy(mask[:, 0], masks, outlined)} | {
        name: weight * mean for (name, weight), mean in means
    }


def refiner_loss(refiner: Refiner, samples: list[Strips]) -> Tensor:
    """L1 on the expected place of the edge, and cross-entropy so that it is one peak."""
    edges = torch.from_numpy(np.stack([each.edges for each in samples]))
    weights = torch.tensor([1 if each.exact else _INEXACT_WEIGHT for each in samples])[:, None]
    with torch.autocast("cpu"):
        logits = refiner(as_batch([each.pixels for each in samples]))
    places = torch.arange(STRIP_SAMPLES, dtype=torch.float32)
    peak = (1 - (places - edges[..., None]).abs()).clamp(min=0)
    errors: Tensor = (logits.softmax(dim=2) @ places - edges).abs() - 0.2 * (
        peak * logits.log_softmax(dim=2)
    ).sum(dim=2)
    return (weights * errors).mean()


@torch.no_grad()
def _mine(segmenter: Segmenter, scene: TrainingScene, rng: Rng) -> MinedScene:
    side = int(rng.choice([192, 288, 384]))
    with torch.autocast("cpu"):
        logits = segmenter(
            segmenter_input(as_batch([np.asarray(cv2.resize(scene.pixels, (side, side)), np.uint8)]))
        )
    cores = (logits[0] > _MINED_LOGIT).numpy().view(np.uint8)
    _, _, boxes, centres = cv2.connectedComponentsWithStats(cores, connectivity=4)
    scale, taken = CELL_PX * np.array(scene.pixels.shape[1::-1]) / side, np.zeros_like(cores)
    for label in scene.labels:
        polygons.fill(taken, label.hull / scale, 1)
    false = [
        (
            *((centre + 0.5) * scale).tolist(),
            (max(width, height) + 2 * LEAST_INSET_PX / CELL_PX) * scale.max(),
        )
        for (x, y, width, height, _), centre in zip(boxes[1:].tolist(), centres[1:], strict=True)
        if not taken[y : y + height, x : x + width].any()
    ]
    x, y = rng.random(2) * scene.pixels.shape[1::-1]
    length = 10 * 15 ** rng.random()
    square = polygons.rectangle(x - length / 2, y - length / 2, x + length / 2, y + length / 2)
    if rng.random() < 0.3 and not any(len(polygons.intersection(square, each.hull)) for each in scene.labels):
        false.append((x, y, length))
    return MinedScene(scene, false)


@click.command(help=__doc__)
@scene_sources
@click.argument("segmenter_checkpoint", metavar="SEGMENTER", type=EXISTING)
@click.argument("checkpoint", type=click.Path(path_type=Path))
@click.option("--steps", default=28000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(
    data: Path,
    labels: Path,
    scenery: Path,
    segmenter_checkpoint: Path,
    checkpoint: Path,
    steps: int,
    seed: int,
) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    rng, segmenter, outliner, refiner = np.random.default_rng(seed), Segmenter(), Outliner(), Refiner()
    fitting.load(segmenter, segmenter_checkpoint)
    generator = SceneGenerator(data, labels, scenery, rng)
    pools = fitting.pools(lambda: _mine(segmenter, generator.scene(), rng))

    def losses() -> dict[str, Tensor]:
        pool = next(pools)
        edge = refiner_loss(refiner, fitting.batch(partial(strips, rng=rng), _STRIPS, pool, rng))
        return outliner_losses(outliner, fitting.batch(partial(patch, rng=rng), _PATCHES, pool, rng)) | {
            "edge": edge
        }

    fitting.fit(nn.ModuleList([outliner, refiner]), losses, steps, checkpoint)


if __name__ == "__main__":
    main()

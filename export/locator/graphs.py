"""Build the graphs: python -m export.locator.graphs DATA LABELS SCENERY SEGMENTER OUTLINER FOLDER"""

from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn

from export.locator import fitting, outliner_graph, saving, segmenter_graph, selector_graph, surface_graph
from export.locator.arguments import EXISTING, scene_sources
from export.locator.networks import Outliner, Refiner, Segmenter, as_batch, outliner_input, segmenter_input
from export.locator.overviews import overview
from export.locator.patches import MinedScene, patch
from export.locator.scenes import SceneGenerator

_SCENES = 200
_OVERVIEWS = 160
_PATCHES = 600


def calibration(data: Path, labels: Path, scenery: Path) -> tuple[Tensor, Tensor]:
    """Overviews and patches like those of training."""
    rng = np.random.default_rng(0)
    generator = SceneGenerator(data, labels, scenery, rng)
    scenes = [generator.scene() for _ in range(_SCENES)]
    overviews = fitting.batch(partial(overview, size=(256, 256), rng=rng), _OVERVIEWS, scenes, rng)
    patches = fitting.batch(partial(patch, rng=rng), _PATCHES, [MinedScene(each, []) for each in scenes], rng)
    return as_batch([each.pixels for each in overviews]), as_batch([each.pixels for each in patches])


def graphs(
    segmenter: Segmenter, outliner: Outliner, refiner: Refiner, overviews: Tensor, patches: Tensor
) -> dict[str, bytes]:
    cores = segmenter_graph.function(segmenter, segmenter_input(overviews))
    outlining = (
        outliner_graph.function(outliner, outliner_input(patches)),
        outliner_graph.refiner_function(refiner),
    )
    return {
        "segmenter": saving.build(segmenter_graph.segmenter, ["proposals", "box", "zoom"], cores),
        "outliner": saving.build(outliner_graph.outliner, ["outlined", "refitted"], *outlining),
        "selector": saving.build(selector_graph.selector, ["detections"]),
        "surface": saving.build(surface_graph.surface, ["unexplained"]),
    }


@click.command(help=__doc__)
@scene_sources
@click.argument("checkpoints", metavar="SEGMENTER OUTLINER", nargs=2, type=EXISTING)
@click.argument("folder", type=EXISTING)
def main(data: Path, labels: Path, scenery: Path, checkpoints: tuple[Path, Path], folder: Path) -> None:
    torch.set_grad_enabled(False)
    segmenter, outliner, refiner = Segmenter(), Outliner(), Refiner()
    fitting.load(segmenter, checkpoints[0])
    fitting.load(nn.ModuleList([outliner, refiner]), checkpoints[1])
    for name, graph in graphs(segmenter, outliner, refiner, *calibration(data, labels, scenery)).items():
        saving.save(graph, folder / f"{name}.onnx")


if __name__ == "__main__":
    main()

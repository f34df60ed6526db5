"""Save the trained networks as graphs: python -m export.locator.graphs DATA SCENERY CHECKPOINT FOLDER"""

from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn

from export.locator import finder_graph, outliner_graph, saving
from export.locator.batches import MinedScene, batch, finder_sample, outliner_sample
from export.locator.networks import Finder, Outliner, as_batch, finder_input, outliner_input
from export.locator.scenes import SceneGenerator

_SCENES = 200
_SAMPLES = 600


def calibration(data: Path, scenery: Path) -> tuple[Tensor, Tensor]:
    """Pictures and patches like those of training."""
    rng = np.random.default_rng(0)
    generator = SceneGenerator(data, scenery, rng)
    pool = [MinedScene.of(generator.example(), np.zeros((0, 4))) for _ in range(_SCENES)]
    pictures = [each.pixels for each in batch(finder_sample, _SAMPLES, pool, rng)]
    patches = [each.pixels for each in batch(outliner_sample, _SAMPLES, pool, rng)]
    return as_batch(pictures), as_batch(patches)


def graphs(finder: Finder, outliner: Outliner, pictures: Tensor, patches: Tensor) -> dict[str, bytes]:
    functions = finder_graph.functions(finder, finder_input(pictures))
    function = outliner_graph.function(outliner, outliner_input(patches))
    return {
        "finder": saving.build(finder_graph.finder, ["answer"], *functions),
        "outliner": saving.build(outliner_graph.outliner, ["answer"], function),
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("scenery", type=click.Path(exists=True, path_type=Path))
@click.argument("checkpoint", type=click.Path(exists=True, path_type=Path))
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(data: Path, scenery: Path, checkpoint: Path, folder: Path) -> None:
    torch.set_grad_enabled(False)
    finder, outliner = Finder(), Outliner()
    both = nn.ModuleDict({"finder": finder, "outliner": outliner}).eval().requires_grad_(False)
    both.load_state_dict(torch.load(checkpoint))
    for name, graph in graphs(finder, outliner, *calibration(data, scenery)).items():
        saving.save(graph, folder / f"{name}.onnx")


if __name__ == "__main__":
    main()

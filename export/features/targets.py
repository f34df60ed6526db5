"""Draw examples and run the teacher on them: python -m export.features.targets DATA LABELS SCENERY FOLDER

The teacher is DINOv2-S (Oquab et al., 2023; Apache-2.0). LABELS and SCENERY are the locator's.
"""

from collections import defaultdict
from itertools import count
from pathlib import Path

import click
import cv2
import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional

from export.features.examples import Example, ExampleGenerator
from pvedge._internal.files import atomic_write

TEACHER = "vit_small_patch14_dinov2.lvd142m"

_LAYERS = [3, 5, 7, 9]  # The last layers say what an object is, and no longer how its surface looks.
_SHARD = 64


class Teacher:
    """One feature vector for each 16 x 16 px of a picture."""

    def __init__(self) -> None:
        self._network = timm.create_model(TEACHER, pretrained=True, dynamic_img_size=True).eval().bfloat16()
        settings = timm.data.resolve_model_data_config(self._network)
        self._mean, self._std = (255 * torch.tensor(settings[name]).view(3, 1, 1) for name in ("mean", "std"))

    @torch.no_grad()
    def __call__(self, examples: list[Example]) -> Tensor:
        pictures = torch.from_numpy(np.stack([each.clean for each in examples])).permute(0, 3, 1, 2)
        size = [side * 14 // 16 for side in pictures.shape[2:]]
        scaled = functional.interpolate(pictures.float(), size, mode="bicubic", antialias=True)
        return torch.cat([self._features(part) for part in torch.split((scaled - self._mean) / self._std, 8)])

    def _features(self, pictures: Tensor) -> Tensor:
        layers = self._network.forward_intermediates(
            pictures.bfloat16(), _LAYERS, norm=True, stop_early=True, intermediates_only=True
        )
        return torch.stack(layers).float().mean(dim=0).half()


@click.command(help=__doc__)
@click.argument(
    "inputs", metavar="DATA LABELS SCENERY", nargs=3, type=click.Path(exists=True, path_type=Path)
)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--shards", default=256, show_default=True, help=f"Files of {_SHARD} examples.")
def main(inputs: tuple[Path, Path, Path], folder: Path, shards: int) -> None:
    cv2.setNumThreads(0)
    folder.mkdir(parents=True, exist_ok=True)
    generator, teacher = ExampleGenerator(*inputs, np.random.default_rng(0)), Teacher()
    waiting: dict[tuple[int, ...], list[Example]] = defaultdict(list)
    numbers = count(1)
    while True:
        example = generator.example()
        waiting[example.crop.shape].append(example)
        if len(waiting[example.crop.shape]) == _SHARD:
            examples, number = waiting.pop(example.crop.shape), next(numbers)
            crops = torch.from_numpy(np.stack([each.crop for each in examples]))
            with atomic_write(folder / f"{number:04}.pt") as file:
                torch.save((crops, teacher(examples)), file)
            if number == shards:
                return


if __name__ == "__main__":
    main()

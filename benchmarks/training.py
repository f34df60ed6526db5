"""Training on a dataset with train, val and test folders: how good the model is, and how fast.

python benchmarks/training.py accuracy DATA MODEL    trains MODEL unless it exists, and inspects DATA/test
python benchmarks/training.py epoch DATA             an epoch beside a plain FP32 ImageFolder loop
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np
import timm
import torch
from PIL import Image, ImageStat
from torch.utils.data import ConcatDataset, DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

from pvedge import evaluate
from pvedge._internal.parallel import usable_cores
from pvedge.backends import open_backend
from pvedge.data.loader import Loader
from pvedge.imaging import find_photos
from pvedge.locating import Locator
from pvedge.model import load_model
from pvedge.training import train


def accuracy(data: Path, model: Path, arch: str, threads: int) -> None:
    if not model.exists():
        train(data, arch, model, threads=threads, progress=True, log=print)
    metrics = evaluate(model, data, split="test", threads=threads).runs[0].metrics
    training = load_model(model).manifest.training
    assert training, f"{model} was not trained"
    rows: dict[str, object] = dict(training.rows())
    names = ("escape", "false_alarm", "review", "retake", "auroc", "recall", "false_reject")
    rows |= {f"test {name}": metrics[name] for name in names}
    rows["test counts"] = metrics.counts
    rows["graph against torch"] = f"{largest_drift(model, find_photos([data / 'val']), threads):.1e} at most"
    for name, text in rows.items():
        print(f"{name:26}{text}")


def largest_drift(path: Path, photos: Iterable[Path], threads: int) -> float:
    model = load_model(path)
    locator = Locator(model.locator, threads=threads)
    graph, eager = (open_backend(model, name, threads=threads) for name in ("onnxruntime", "torch"))
    loaded = Loader(threads=threads, locator=locator).crop(list(photos), model.manifest.geometry)
    crops = (tablet.crop[None] for photo in loaded for tablet in photo.tablets)
    return max(float(abs(graph.run(crop).score - eager.run(crop).score)[0]) for crop in crops)


class PlainLoop:
    """The same protocol as a tutorial writes it."""

    def __init__(self, data: Path, name: str) -> None:
        def turn(image: Image.Image) -> Image.Image:
            fill = tuple(round(mean) for mean in ImageStat.Stat(image).mean)
            rotation = transforms.RandomRotation(12, transforms.InterpolationMode.BILINEAR, fill=fill)
            return cast(Image.Image, rotation(image))

        def folder(split: str, *steps: Callable[[Image.Image], Image.Image]) -> ImageFolder:
            finish = transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
            return ImageFolder(
                data / split, transforms.Compose([transforms.Resize((224, 224)), *steps, *finish])
            )

        flips = transforms.RandomHorizontalFlip(), transforms.RandomVerticalFlip()
        variant = folder("train", *flips, turn, transforms.ColorJitter(0.07, 0.07))
        tripled: ConcatDataset[Any] = ConcatDataset([folder("train"), variant, variant])
        self.train = DataLoader(tripled, 16, shuffle=True)
        self.val = DataLoader(folder("val"), 16)
        self.network = timm.create_model(name, pretrained=True, num_classes=2)
        self.optimiser = torch.optim.Adam(self.network.parameters(), 1e-4, weight_decay=1e-4)

    def run_epoch(self) -> None:
        self.network.train()
        for images, targets in self.train:
            self.optimiser.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(self.network(images), targets))
            self.optimiser.step()
        self.network.eval()
        with torch.no_grad():
            for images, _ in self.val:
                self.network(images)


def epoch(data: Path, arch: str, threads: int, rounds: int) -> None:
    """The two take turns. pvedge's times hold its checkpoints; its first epoch is shown apart."""
    plain = PlainLoop(data, arch.removeprefix("timm:"))
    stamps = [(time.perf_counter(), time.process_time())]

    def take_turn(line: str) -> None:
        if line.startswith("epoch"):
            stamps.append((time.perf_counter(), time.process_time()))
            if len(stamps) <= 2 * rounds:
                plain.run_epoch()
                stamps.append((time.perf_counter(), time.process_time()))

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.pvedge")
        trained = train(data, arch, model, epochs=rounds + 1, threads=threads, device="cpu", log=take_turn)
    precision = trained.training.precision
    for clock, (first, *turns) in zip(("wall", "CPU"), np.diff(stamps, axis=0).T, strict=True):
        theirs, ours = statistics.median(turns[0::2]), statistics.median(turns[1::2])
        print(
            f"{clock} time: plain {theirs:.1f} s, pvedge ({precision}) {ours:.1f} s, {theirs / ours:.2f}x; "
            f"start-up and first epoch {first:.1f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["accuracy", "epoch"])
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path, nargs="?", default=Path("benchmark.pvedge"))
    parser.add_argument("--arch", default="timm:resnet18.a1_in1k")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if args.measure == "accuracy":
        accuracy(args.data, args.model, args.arch, args.threads)
    else:
        epoch(args.data, args.arch, args.threads, args.rounds)


if __name__ == "__main__":
    main()

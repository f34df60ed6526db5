"""Each command and its function, on an input and on a larger one: `python -m benchmarks.commands DATA`.

The model is taught from drawn tablets, and all photos but the HEICs are drawn.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import click

import pvedge
from benchmarks.measuring import run_python, seconds
from pvedge.demo import run_demo
from pvedge.synthetic import PRODUCTS, Light, tablet_photo, tray_photo

_PRODUCT, _LIGHT = PRODUCTS["oval"], Light(noise_levels=3)
_SIZES = {1.2: (1280, 960), 12: (4032, 3024), 200: (16320, 12240)}


class Inputs:
    """Files that are drawn when they are first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model = folder / "taught.pvedge"
        pvedge.teach(self.photos(20, first_seed=10**6), self.model)

    def _made(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            make(path)
        return path

    def photo(self, megapixels: float, suffix: str) -> Path:
        def draw(path: Path) -> None:
            size = _SIZES[min(megapixels, 12)]
            scene = tablet_photo(_PRODUCT, 0, size=size, length_px=130, light=_LIGHT)
            scene.image.resize(_SIZES[megapixels]).save(path, quality=92, compress_level=1)

        return self._made(f"{megapixels}.{suffix}", draw)

    def tray(self, count: int) -> Path:
        draw = partial(tray_photo, _PRODUCT, 0, count, size=_SIZES[12], length_px=130, light=_LIGHT)
        return self._made(f"tray{count}.jpg", lambda path: draw().image.save(path, quality=92))

    def photos(self, count: int, first_seed: int = 0, name: str = "", defect: str | None = None) -> Path:
        """A folder of 640 x 480 photos. Past a thousand they repeat."""
        name = name or f"photos{count}-{first_seed}"
        for number in range(count):
            one = self._made(
                f"pool/{first_seed + number % 1000}.jpg", partial(_draw, first_seed + number % 1000, defect)
            )
            self._made(f"{name}/{number}.jpg", partial(os.link, one))
        return self.folder / name

    def labelled(self, count: int) -> Path:
        self.photos(count // 2, 0, f"set{count}/normal")
        return self.photos(count // 2, 1000, f"set{count}/defective", "chip").parent

    def checkpoint(self, arch: str) -> Path:
        import torch
        import torchvision

        network = torchvision.models.get_model(arch, num_classes=2)
        return self._made(f"{arch}.pth", partial(torch.save, network.state_dict()))


def _draw(seed: int, defect: str | None, path: Path) -> None:
    tablet_photo(_PRODUCT, seed, defect=defect, length_px=130, light=_LIGHT).image.save(path, quality=92)


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: dict[str, Callable[[], Path]]
    function: Callable[[Path], object]
    command: str
    """With {model}, {given} and {out} to fill in."""


def workloads(inputs: Inputs, data: Path) -> Iterator[Workload]:
    model, out = inputs.model, inputs.folder / "out"
    inspector = cache(partial(pvedge.Inspector, model))

    def sizes(unit: str, make: Callable[..., Path], *amounts: float) -> dict[str, Callable[[], Path]]:
        return {f"{amount:,} {unit}": partial(make, amount) for amount in amounts}

    def inspect(photo: Path) -> pvedge.Result:
        return inspector().inspect(photo)

    heics = data / "photos" / "pillow_heif"
    one_photo = {
        "JPEG": sizes("MP", partial(inputs.photo, suffix="jpg"), 1.2, 12, 200),
        "PNG": sizes("MP", partial(inputs.photo, suffix="png"), 1.2, 12),
        "HEIC": {"12 MP": lambda: heics / "arrow.heic", "200 MP": lambda: heics / "200MP.heic"},
        "a 12 MP tray": sizes("tablets", inputs.tray, 10, 100),
    }
    for name, given in one_photo.items():
        yield Workload(f"inspect {name}", given, inspect, "inspect {model} {given}")
    trays, folders = one_photo["a 12 MP tray"], sizes("photos", inputs.photos, 20, 200)
    sets = sizes("photos", inputs.labelled, 100, 1000)
    yield Workload(
        "inspect a folder",
        sizes("photos", inputs.photos, 1000, 10_000),
        lambda folder: list(inspector().inspect_many(folder)),
        "inspect {model} {given}",
    )
    yield Workload(
        "inspect --annotate",
        trays,
        lambda photo: pvedge.annotate(photo, inspect(photo)).save(f"{out}.jpg"),
        "inspect {model} {given} --annotate {out}",
    )
    yield Workload("locate", trays, pvedge.locate, "locate {given}")
    yield Workload("screen", trays, pvedge.screen, "screen {given}")
    yield Workload(
        "teach", folders, partial(pvedge.teach, output=f"{out}.pvedge"), "teach {given} -o {out}.pvedge"
    )
    yield Workload(
        "evaluate --report",
        sets,
        lambda given: pvedge.write_report(pvedge.evaluate(model, given), f"{out}.html"),
        "evaluate {model} --data {given} --report {out}.html",
    )
    yield Workload(
        "threshold",
        sets,
        partial(pvedge.choose_threshold, model, output=f"{out}.pvedge"),
        "threshold {model} --data {given} -o {out}.pvedge",
    )
    yield Workload(
        "export",
        sets,
        lambda given: pvedge.export_model(model, "onnx", f"{out}.onnx", data=given),
        "export {model} --to onnx --data {given} -o {out}.onnx",
    )
    yield Workload(
        "optimize",
        sets,
        partial(pvedge.optimize_model, model, output=f"{out}.pvedge"),
        "optimize {model} --data {given} -o {out}.pvedge",
    )
    yield Workload(
        "train",
        sets,
        partial(pvedge.train, arch="edge", output=f"{out}.pvedge", weights="none", epochs=1),
        "train {given} --arch edge --weights none --epochs 1 -o {out}.pvedge",
    )
    yield Workload(
        "import",
        {arch: partial(inputs.checkpoint, arch) for arch in ("mobilenet_v3_small", "resnet50")},
        lambda given: pvedge.import_checkpoint(given, given.stem, ["defective", "normal"], f"{out}.pvedge"),
        "import {given} --arch {given.stem} --classes defective,normal -o {out}.pvedge",
    )
    yield Workload("demo", {"its own": lambda: inputs.folder / "demo"}, run_demo, "demo -o {given}")
    yield Workload("info", {"a model": lambda: model}, pvedge.describe, "info {given}")


def median_seconds(work: Callable[[], object]) -> float:
    """The middle of three runs, or the first if it takes over two seconds."""
    times: list[float] = []
    while len(times) < 3 and max(times, default=0) < 2:
        times.append(seconds(work))
    return sorted(times)[len(times) // 2]


def run(command: str, **places: Path) -> None:
    run_python("-m", "pvedge", *(word.format(**places) for word in command.split()))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--only", default="", help="Time the jobs whose name holds this text.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the drawn inputs here, for the next run.")
def main(data: Path, only: str, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(keep or Path(scratch))
        print("| job | input | Python, s | command, s |\n|---|---|---|---|")
        for workload in workloads(inputs, data):
            for size, make in workload.inputs.items() if only in workload.name else ():
                given = make()
                places = {"model": inputs.model, "given": given, "out": inputs.folder / "out"}
                times = [
                    median_seconds(partial(workload.function, given)),
                    median_seconds(partial(run, workload.command, **places)),
                ]
                print(f"| {workload.name} | {size} | {times[0]:.3f} | {times[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()

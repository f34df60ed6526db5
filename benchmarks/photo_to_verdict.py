"""From a photo to its verdict, beside peers and floors: `python -m benchmarks.photo_to_verdict MODEL DATA`.

The photos are a real NLM tablet on a drawn surface, with the noise that gives a phone JPEG its size.
Ultralytics (AGPL) is compared only if it is installed, so give it an environment of its own.
"""

import os
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import simplejpeg
import torch
import torchvision
from PIL import Image
from torchvision import transforms

import pvedge
from benchmarks.drawn_products import products
from benchmarks.measuring import Job, medians_ms, peak_mb, run_python
from pvedge.imaging import Source
from pvedge.networks.catalogue import IMAGENET
from pvedge.synthetic import Light, tablet_photo, tray_photo


def paper_recipe() -> Callable[[Image.Image], object]:
    network = torchvision.models.efficientnet_v2_s(num_classes=2).eval()
    steps = transforms.Compose(
        [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize(*IMAGENET)]
    )
    return torch.inference_mode()(lambda image: network(steps(image.convert("RGB"))[None]).softmax(1))


def ultralytics(photo: Path) -> dict[str, Job]:
    if find_spec("ultralytics") is None:
        return {}
    os.environ["YOLO_OFFLINE"] = "true"
    from ultralytics import YOLO

    untrained = photo.with_name("yolo11n-cls.pt")
    YOLO("yolo11n-cls.yaml").save(untrained)
    peer = YOLO(YOLO(untrained).export(format="onnx", imgsz=224, simplify=False), task="classify")
    return {"Ultralytics yolo11n-cls": partial(peer.predict, photo, imgsz=224, verbose=False)}


def compare(title: str, ours: Job, others: Mapping[str, Job], runs: int = 30) -> None:
    others_ms = medians_ms({"": ours, **others}, warmup=runs // 6, runs=runs, turn=max(runs // 6, 1))
    own_ms = others_ms.pop("")
    print(f"{title}: {own_ms:.1f} ms")
    for name, ms in others_ms.items():
        print(f"  {name}: {ms:.1f} ms, {ms / own_ms:.2f}x")


def found(inspector: pvedge.Inspector, source: Source, count: int) -> None:
    """A photo in which nothing is found would be quick."""
    tablets = len(inspector.inspect(source).tablets)
    assert tablets == count, f"{tablets} tablets found, not {count}"


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(model: Path, data: Path) -> None:
    face, light = next(products(data, "test")).faces[0], Light(noise_levels=3)
    shot: dict[str, Any] = {"surface": "wood", "length_px": 130, "light": light}
    frame = tablet_photo(face, 0, size=(1920, 1080), **shot).pixels
    tray = tray_photo(face, 0, 50, size=(1920, 1080), **shot).pixels
    recipe, inspector = paper_recipe(), pvedge.Inspector(model)
    with tempfile.TemporaryDirectory() as folder:
        photo, image = Path(folder, "phone.jpg"), tablet_photo(face, 0, size=(4032, 3024), **shot).image
        peers = {
            "the paper's recipe": lambda: recipe(Image.open(photo)),
            **ultralytics(photo),
            "a bare decode": lambda: simplejpeg.decode_jpeg(photo.read_bytes()),
            "a decode at 1/8 scale": lambda: simplejpeg.decode_jpeg(photo.read_bytes(), min_width=1),
        }
        print(inspector.backend)
        for kind, marker_rows in (("with restart markers", 1), ("without", 0)):
            image.save(photo, quality=92, restart_marker_rows=marker_rows)
            title = f"12 MP JPEG of {photo.stat().st_size / 1e6:.1f} MB, {kind}"
            compare(title, partial(found, inspector, photo, 1), peers)
        one = partial(found, inspector, frame, 1)
        compare("1080p frame", one, {"the paper's recipe": lambda: recipe(Image.fromarray(frame))})
        frames = {"50 frames of one": lambda: [one() for _ in range(50)]}
        compare("a tray of 50", partial(found, inspector, tray, 50), frames, runs=6)

        command = ("-m", "pvedge", "inspect", model)
        importing = {
            "importing torch and torchvision": partial(run_python, "-c", "import torch, torchvision")
        }
        compare("one photo, whole process", partial(run_python, *command, photo), importing, runs=3)
        print(f"  its peak memory: {peak_mb(*command, photo):.0f} MB")
        first, second = sorted(os.sched_getaffinity(0))[:2]
        many = partial(run_python, *command, *[photo] * 200)
        compare(
            "200 photos, two cores",
            partial(many, cores={first, second}),
            {"one": partial(many, cores={first})},
            1,
        )


if __name__ == "__main__":
    main()

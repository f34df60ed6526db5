"""A taught model beside its peers on each real product: python -m benchmarks.peers DATA

A product with no test photos is measured on val. `--peer PatchCore` needs anomalib, and takes an hour.
"""

import io
import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import click
import numpy as np
from PIL import Image

import pvedge
from benchmarks.accuracy.scoring import highest_score
from benchmarks.accuracy.sets import PRODUCTS, DataSplit, some
from benchmarks.anomaly_dino import AnomalyDino
from benchmarks.measuring import Job, medians_ms, seconds
from pvedge.evaluation.statistics import auroc

_FEW = 8
_REPEATED = 20
PhotoFile = Path | bytes


class Scorer(Protocol):
    def fit(self, photos: Sequence[Path]) -> None: ...

    def score(self, photo: PhotoFile) -> float: ...


class Taught:
    def fit(self, photos: Sequence[Path]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            pvedge.teach(photos, Path(folder, "model.pvedge"))
            self.inspector = pvedge.Inspector(Path(folder, "model.pvedge"))

    def score(self, photo: PhotoFile) -> float:
        return highest_score(self.inspector.inspect(photo))


def _patchcore() -> Scorer:
    from benchmarks.patchcore import PatchCore

    return PatchCore()


_PEERS: dict[str, Callable[[], Scorer]] = {"AnomalyDINO": AnomalyDino, "PatchCore": _patchcore}


def _saved(image: Image.Image, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, **options)  # type: ignore[arg-type]
    return file.getvalue()


def turned(path: Path, seed: int) -> bytes:
    """At a random angle, with the corners filled from the table."""
    pixels = pvedge.read_image(path)
    (height, width, _), pad = pixels.shape, len(pixels) // 4
    padded = Image.fromarray(np.pad(pixels, ((pad, pad), (pad, pad), (0, 0)), "edge"))
    image = padded.rotate(np.random.default_rng(seed).uniform(0, 360), Image.Resampling.BICUBIC)
    return _saved(image.crop((pad, pad, pad + width, pad + height)), format="JPEG", quality=95)


def repeatability(taught: Taught, good: Sequence[Path]) -> Iterator[str]:
    """The median and the greatest change of a good tablet's score, as shares of the review band."""
    thresholds, photos = taught.inspector.manifest.thresholds, list(map(pvedge.read_image, good))
    changes = {
        "turned": list(map(turned, good, itertools.count())),
        "moved": [_saved(Image.fromarray(each[3:, 7:]), format="BMP") for each in photos],
        "a level brighter": [_saved(Image.fromarray(each.clip(0, 254) + 1), format="BMP") for each in photos],
    }
    before = np.array(list(map(taught.score, good)))
    for name, changed in changes.items():
        shares = np.abs(list(map(taught.score, changed)) - before) / (
            thresholds.defective - thresholds.review
        )
        yield f"{name} {np.median(shares):.0%}, at most {shares.max():.0%}"


def measure(data: DataSplit, product: str, makers: dict[str, Callable[[], Scorer]]) -> Iterator[str]:
    good, bad = (data.labelled(product, label) for label in ("normal", "defective"))
    photos, train = good + bad, data.photos(product, "train", "normal")
    poses: list[Sequence[PhotoFile]] = [photos, list(map(turned, photos, itertools.count()))]

    def aurocs(scorer: Scorer) -> str:
        values = (auroc(list(map(scorer.score, each)), [path in bad for path in photos]) for each in poses)
        return ", turned ".join(f"{100 * (each.value or 0):.1f}" for each in values)

    jobs: dict[str, Job] = {}
    for name, make in makers.items():
        full, few = make(), make()
        teaching_s = seconds(partial(full.fit, train))
        few.fit(some(train, _FEW))
        yield f"{name}: from {len(train)} in {teaching_s:.1f} s: {aurocs(full)}; from {_FEW}: {aurocs(few)}"
        if isinstance(full, Taught):
            yield f"  change of score: {'; '.join(repeatability(full, some(good, _REPEATED)))}"
        jobs[name] = partial(next, map(full.score, itertools.cycle(photos)))
    times = medians_ms(jobs, warmup=2, runs=15, turn=5)
    yield "file to score: " + ", ".join(f"{name} {ms:.1f} ms" for name, ms in times.items())


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["val", "test"]), default="val", help="Tune on val alone.")
@click.option("--set", "products", multiple=True, default=PRODUCTS, type=click.Choice(PRODUCTS))
@click.option("--peer", "peers", multiple=True, type=click.Choice(list(_PEERS)))
def main(data: Path, split: str, products: tuple[str, ...], peers: tuple[str, ...]) -> None:
    for product in products:
        own = DataSplit(data, split if (data / product / split).is_dir() else "val")
        click.echo(f"{product}, {own.split}")
        for line in measure(own, product, {"pvedge": Taught} | {name: _PEERS[name] for name in peers}):
            click.echo(f"  {line}")


if __name__ == "__main__":
    main()

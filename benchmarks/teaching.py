"""Teaching and screening on real capsules and on drawn defects: `python -m benchmarks.teaching DATA`.

`--split val` is for design work. `benchmarks.peers` has the AUROC and the speed.
"""

import itertools
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from PIL import Image

import pvedge
from benchmarks.accuracy.scoring import highest_score
from benchmarks.drawn_products import RIG_TABLE, TABLES, RealProduct, products
from benchmarks.measuring import Job, peak_mb
from pvedge.evaluation.statistics import auroc
from pvedge.imaging import Source
from pvedge.results.result import Screening
from pvedge.synthetic import DEFECTS

PEAK_TOLERANCE = 0.03


class Capsules:
    def __init__(self, data: Path, split: str) -> None:
        self.masks = data / "capsule-masks"
        self.taught = sorted(data.glob("capsules/train/normal/*"))
        self.good = sorted(data.glob(f"capsules/{split}/normal/*"))
        splits = ("train", "val") if split == "val" else (split,)
        self.bad = [path for each in splits for path in sorted(data.glob(f"capsules/{each}/defective/*"))]

    def peak_hits(self, path: Path, result: pvedge.Result) -> bool:
        mask = np.asarray(Image.open(self.masks / f"{path.stem}.png").convert("L"))
        peak = max(result.tablets, key=lambda tablet: tablet.score or 0).peak
        return bool(
            np.linalg.norm(np.argwhere(mask)[:, ::-1] - peak, axis=1).min() <= PEAK_TOLERANCE * mask.shape[1]
        )


def _shuffled(paths: list[Path], rng: np.random.Generator) -> list[Path]:
    return [paths[index] for index in rng.permutation(len(paths))]


def _auroc(results: Sequence[pvedge.Result | Screening], good_count: int) -> float:
    return 100 * (auroc(list(map(highest_score, results)), np.arange(len(results)) >= good_count).value or 0)


def _passed(results: Sequence[pvedge.Result]) -> int:
    return sum(result.verdict == "normal" for result in results)


def _taught(good: Sequence[Source], model: Path) -> pvedge.Inspector:
    pvedge.teach(good, model)
    return pvedge.Inspector(model)


def on_capsules(capsules: Capsules, model: Path) -> None:
    bad = list(_taught(capsules.taught, model).inspect_many(capsules.bad))
    print(f"heat peak on the defect: {sum(map(capsules.peak_hits, capsules.bad, bad))} of {len(bad)}")


def screening(capsules: Capsules, batches: int = 10) -> None:
    aurocs, marked = [], np.zeros(30, int)
    pool = capsules.good if len(capsules.good) >= 27 else capsules.good + capsules.taught
    for rng in map(np.random.default_rng, range(batches)):
        batch = pvedge.screen(_shuffled(pool, rng)[:27] + _shuffled(capsules.bad, rng)[:3])
        aurocs.append(_auroc(batch, 27))
        marked += [any(tablet.outlier for tablet in photo.tablets) for photo in batch]
    outliers = (
        f"{marked[27:].sum()} of {3 * batches} bad and {marked[:27].sum()} of {27 * batches} good marked"
    )
    print(f"screen, 27 good and 3 bad: mean AUROC {np.mean(aurocs):.1f}; {outliers}")


def on_drawn_defects(chosen: Sequence[RealProduct], model: Path, *, varied: bool) -> None:
    def photos(
        product: RealProduct, seeds: range, defects: Sequence[str | None] = (None,)
    ) -> list[Image.Image]:
        return [
            product.photo(seed, varied=varied, defect=defects[seed % len(defects)]).image for seed in seeds
        ]

    others = {product.name: photos(product, range(1))[0] for product in chosen}
    aurocs = []
    good, bad, wrong, moved = (list[pvedge.Result]() for _ in range(4))
    for product in chosen:
        inspector = _taught(photos(product, range(20)), model)
        good += inspector.inspect_many(photos(product, range(100, 110)))
        bad += inspector.inspect_many(photos(product, range(200, 210), DEFECTS))
        wrong += inspector.inspect_many(image for name, image in others.items() if name != product.name)
        if not varied:
            tables = enumerate((table for table in TABLES if table != RIG_TABLE), 300)
            moved += inspector.inspect_many(
                product.photo(seed, varied=False, table=table).image for seed, table in tables
            )
        aurocs.append(_auroc(good[-10:] + bad[-10:], 10))
    groups = {"good": good, "damaged": bad, "wrong products": wrong, "good on other tables": moved}
    counts = ", ".join(f"{_passed(each)} of {len(each)} {name}" for name, each in groups.items() if each)
    title = f"drawn, {'varied' if varied else 'one rig'}"
    print(f"{title}: AUROC {np.mean(aurocs):.1f}, least {min(aurocs):.1f}; normal: {counts}")


def growth(product: RealProduct, model: Path) -> None:
    photos = [model.with_name(f"{seed}.jpg") for seed in range(1000)]
    for seed, path in enumerate(photos):
        product.photo(seed, varied=False).image.save(path, quality=92)
    for count in (100, 1000):
        started = time.perf_counter()
        peak = peak_mb("-m", "pvedge", "teach", *photos[:count], "-o", model)
        print(f"pvedge teach from {count}: {time.perf_counter() - started:.1f} s, peak {peak:.0f} MB")


PARTS = ("capsules", "screen", "drawn", "growth")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--split", default="test", type=click.Choice(["val", "test"]))
@click.option("--part", "parts", multiple=True, default=PARTS, type=click.Choice(PARTS))
def main(data: Path, split: str, parts: tuple[str, ...]) -> None:
    capsules, chosen = Capsules(data, split), list(itertools.islice(products(data, split), 20))
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.pvedge")
        jobs: dict[str, list[Job]] = {
            "capsules": [partial(on_capsules, capsules, model)],
            "screen": [partial(screening, capsules)],
            "drawn": [partial(on_drawn_defects, chosen, model, varied=varied) for varied in (False, True)],
            "growth": [partial(growth, chosen[0], model)],
        }
        for part in parts:
            for job in jobs[part]:
                job()


if __name__ == "__main__":
    main()

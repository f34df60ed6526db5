"""Writes what Python makes of some photos with some models, for a port to be held against.

python -m export.android.vectors MODEL... --photos FOLDER -o FOLDER

The result is `vectors.json` and the files that it names. They follow from the graphs, so they are written
afresh for each test run.
"""

import argparse
import hashlib
import json
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

import pvedge
from pvedge.calibration.candidates import amended
from pvedge.imaging import Photo, Pixels, Window, find_photos, open_photo
from pvedge.inspector import tablet_verdict
from pvedge.locating import Locator
from pvedge.locating.crops import Sighting, View, sight
from pvedge.locating.located import Located
from pvedge.modelfile import Geometry, Manifest, Model, Thresholds, load_model, save_model

Case = dict[str, object]

THRESHOLD_GAP = 0.002
FRAMINGS = (
    Geometry(width=96, height=64, framing="upright", margin=0.3, squareness=0.5),
    Geometry(width=192, height=80, framing="stretched", margin=0.1),
    Geometry(width=192, height=80, framing="fitted", margin=0.1),
    Geometry(width=128, height=128, framing="fitted", margin=0.05),
)


@dataclass(frozen=True)
class Folder:
    """Where the vectors go. Each method gives the name by which `vectors.json` refers to a file."""

    root: Path

    def picture(self, pixels: Pixels) -> str:
        name = f"{hashlib.sha256(pixels.tobytes()).hexdigest()[:16]}.png"
        Image.fromarray(pixels).save(self.root / name, compress_level=1)
        return name

    def model(self, model: Model) -> str:
        name = f"{model.manifest.kind}-{model.digest[:8]}.pvedge"
        save_model(model, self.root / name)
        return name

    def photo(self, path: Path, number: int) -> Path:
        return shutil.copyfile(path, self.root / f"{number}-{path.name}")


def write_vectors(models: Sequence[Path], photos: Sequence[Path], output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    folder, loaded = Folder(output), [load_model(path, weights=False) for path in models]
    copies = [folder.photo(path, number) for number, path in enumerate(photos)]
    runs = [_run(model, copies, folder) for model in loaded]
    edges = [edge for model, run in zip(loaded, runs, strict=True) for edge in _edges(model, run, folder)]
    photo = open_photo(copies[0])
    sighting = sight(photo, Locator(loaded[0].locator), View())[0]
    vectors = {
        "runs": runs,
        "thresholds": edges,
        "decisions": {"model": runs[0]["model"], "cases": list(_decisions(loaded[0].manifest, sighting))},
        "framings": {"photo": copies[0].name, "cases": list(_framings(photo, sighting, folder))},
        "sampling": _sampling(folder),
    }
    (output / "vectors.json").write_text(json.dumps(vectors), encoding="utf-8")


def _run(model: Model, photos: Sequence[Path], folder: Folder) -> dict:
    locator = Locator(model.locator)
    with pvedge.Inspector(model, "onnxruntime") as inspector:
        cases = [_inspection(inspector, locator, path, folder) for path in photos]
    return {"model": folder.model(model), "cases": cases}


def _inspection(inspector: pvedge.Inspector, locator: Locator, path: Path, folder: Folder) -> Case:
    photo, geometry = open_photo(path), inspector.manifest.geometry
    result = inspector.inspect(photo)
    sightings = sight(photo, locator, View()) if result.tablets else []
    tablets = [
        tablet.to_json() | {"crop": folder.picture(each.crop(photo, geometry)), "heat": tablet.heat.tolist()}
        for tablet, each in zip(result.tablets, sightings, strict=True)
    ]
    return {"photo": path.name, "verdict": result.verdict, "reason": result.reason, "tablets": tablets}


def _edges(model: Model, run: dict, folder: Folder) -> Iterator[dict]:
    """The model with each threshold moved just under, and just over, the score of one usable tablet."""
    usable = [
        (tablet["score"], case["photo"])
        for case in run["cases"]
        for tablet in case["tablets"]
        if tablet["verdict"] in ("normal", "defective")
    ]
    score, photo = min(usable, key=lambda pair: abs(pair[0] - 0.5))
    for edge in (max(score - THRESHOLD_GAP, 0), min(score + THRESHOLD_GAP, 1)):
        for defective, review in ((edge, 0), (1, edge)):
            thresholds = Thresholds(defective=defective, review=review, origin="a reference vector")
            yield _run(amended(model, thresholds=thresholds), [folder.root / photo], folder)


def _decisions(manifest: Manifest, sighting: Sighting) -> Iterator[Case]:
    """Each score and each measure at its limit, next to it on both sides, and not finite."""
    thresholds = manifest.thresholds
    for located in _at_the_limits(manifest, sighting.located):
        for score in (0.0, *_around(thresholds.review), *_around(thresholds.defective), math.inf, -math.inf):
            verdict, _, reason = tablet_verdict(score, replace(sighting, located=located), manifest)
            tablet = _located(replace(located, outline=located.outline[:0]))
            yield {"score": json.dumps(score), "tablet": tablet, "verdict": verdict, "reason": reason}


def _at_the_limits(manifest: Manifest, found: Located) -> Iterator[Located]:
    limits = manifest.limits
    good = replace(found, confidence=1, fragment=0, cut=False, sharpness=1e6, brightness=1, blown_out=0)
    edges = {
        "confidence": limits.min_confidence,
        "fragment": limits.max_fragment,
        "sharpness": limits.min_sharpness,
        "brightness": limits.min_brightness,
        "blown_out": limits.max_blown_out,
    }
    yield replace(good, cut=True)
    yield replace(good, cut=True, **dict.fromkeys(edges, math.nan))
    for measure, edge in edges.items():
        yield from (replace(good, **{measure: value}) for value in _around(edge))
    soft = limits.min_sharpness / 2
    for sharpness, edge in ((good.sharpness, limits.min_length_px), (soft, limits.max_blur_px * soft)):
        yield from (replace(good, sharpness=sharpness, window=Window(0, 0, px, 1)) for px in _around(edge))


def _around(edge: float) -> tuple[float, ...]:
    return math.nextafter(edge, -math.inf), edge, math.nextafter(edge, math.inf), math.nan


def _located(located: Located) -> Case:
    """Numbers that may not be finite are text, since JSON has no NaN."""
    fields = asdict(located) | {"outline": located.outline.tolist()}
    measures = {name: json.dumps(value) for name, value in fields.items() if isinstance(value, float)}
    return fields | measures | {"window": list(map(json.dumps, astuple(located.window)))}


def _framings(photo: Photo, sighting: Sighting, folder: Folder) -> Iterator[Case]:
    for geometry in FRAMINGS:
        crop = folder.picture(sighting.crop(photo, geometry))
        yield {"geometry": msgspec.to_builtins(geometry), "tablet": _located(sighting.located), "crop": crop}


def _sampling(folder: Folder) -> Case:
    """On noise, where one skipped or misplaced tap shows. Windows are of every scale, and pass the edges."""
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (401, 523, 3), np.uint8)
    photo, cases = open_photo(noise), []
    for index in range(80):
        size = rng.integers(8, 48, 2).tolist()
        sides = np.multiply(size, 2 ** rng.uniform(-2, 4) * rng.uniform(0.7, 1.4, 2)).tolist()
        window = Window(*rng.uniform(-40, 560, 2).tolist(), *sides, index % 2 * rng.uniform(-180, 180))
        box = (*rng.integers(0, 200, 2).tolist(), *rng.integers(250, 401, 2).tolist())
        pictures = {
            "sample": photo.sample(window, size),
            "glance": photo.glance(window, size),
            "overview": photo.overview(size, box),
        }
        names = {method: folder.picture(pixels) for method, pixels in pictures.items()}
        cases.append({"window": astuple(window), "box": box, "size": size, **names})
    return {"photo": folder.picture(noise), "cases": cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="MODEL", type=Path, nargs="+")
    parser.add_argument("--photos", type=Path, required=True, help="the first must show a tablet")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    write_vectors(arguments.models, list(find_photos([arguments.photos])), arguments.output)


if __name__ == "__main__":
    main()

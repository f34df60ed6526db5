"""Writes what Python makes of some photos with some models, for a port to be held against.

python -m export.android.vectors MODEL... --photos FOLDER -o FOLDER

The result is `vectors.json` and the files that it names. They follow from the graphs, so they are written
afresh for each test run.
"""

import argparse
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace as changed

import pvedge
from export.android.locator_vectors import locator_vectors
from export.android.rule_vectors import rule_vectors
from export.android.vector_folder import Vector, VectorFolder
from pvedge.deploy.candidates import amended
from pvedge.imaging import Photo, Window, find_photos, open_photo
from pvedge.locating import Locator
from pvedge.locating.crops import Roi, find_rois
from pvedge.locating.options import PhotoOptions
from pvedge.locating.rig import locator_of
from pvedge.model import Geometry, Model, Thresholds, load_model
from pvedge.model.baseline import Baseline
from pvedge.results.judging.baseline_range import _MOST_VARIETY, operating_range_of
from pvedge.results.judging.predictor import Predictor

THRESHOLD_GAP = 0.002
FRAMINGS = (
    Geometry(width=96, height=64, framing="upright", margin=0.3, squareness=0.5),
    Geometry(width=192, height=80, framing="stretched", margin=0.1),
    Geometry(width=192, height=80, framing="fitted", margin=0.1),
    Geometry(width=128, height=128, framing="fitted", margin=0.05, rim=0.005),
)


def write_vectors(
    models: Sequence[Path],
    photos: Sequence[Path],
    output: Path,
    rig_models: Sequence[Path] = (),
    rig_photos: Sequence[Path] = (),
) -> None:
    """`rig_models` were made on the fixed rig that `rig_photos` show, and are run on those alone."""
    output.mkdir(parents=True, exist_ok=True)
    folder = VectorFolder(output)
    loaded = dict(_model_file(path, folder) for path in models)
    first, copies = next(iter(loaded.values())), list(map(folder.copy, photos))
    runs = [_run(name, copies, folder) for name in loaded]
    rig_copies = list(map(folder.copy, rig_photos))
    photo = open_photo(photos[0])
    roi = find_rois(photo, Locator(first.locator), PhotoOptions())[0]
    vectors = {
        "runs": runs,
        "rigs": [_run(folder.copy(path), rig_copies, folder) for path in rig_models],
        "thresholds": [
            edge for run in runs for edge in _threshold_vectors(loaded[run["model"]], run, folder)
        ],
        "locating": locator_vectors(next(iter(loaded)), copies, folder),
        "rules": list(rule_vectors(first, folder)),
        "ranges": [case for name, model in loaded.items() for case in _range_vectors(name, model, folder)],
        "framings": {"photo": copies[0], "cases": list(_framings(photo, roi, folder))},
        "sampling": _sampling(folder),
    }
    folder.write(vectors)


def _model_file(path: Path, folder: VectorFolder) -> tuple[str, Model]:
    """The file as it is, unless it had to be migrated: a port reads only the current format."""
    model = load_model(path, weights=False)
    return folder.model(model) if model.manifest.migration else folder.copy(path), model


def _run(name: str, photos: Sequence[str], folder: VectorFolder) -> Vector:
    """The results of one of the folder's models for some of its photos, with what the graphs were given."""
    model = load_model(folder.root / name, weights=False)
    locator, predictor = locator_of(model, None), Predictor(model, "onnxruntime", None, measuring=True)

    def tablets(path: Path, result: pvedge.Result) -> Iterator[Vector]:
        photo = open_photo(path)
        for tablet, roi in zip(result.tablets, find_rois(photo, locator, PhotoOptions()), strict=True):
            inputs = predictor.crop(photo, roi)
            crop = folder.picture(inputs.crop)
            yield tablet.to_json() | {"crop": crop, "measures": inputs.measures, "heat": tablet.heat}

    cases = []
    with pvedge.Inspector(model, "onnxruntime") as inspector, closing(predictor):
        for photo in photos:
            result = inspector.inspect(folder.root / photo)
            found = list(tablets(folder.root / photo, result)) if result.tablets else []
            decision = {"verdict": result.verdict, "cause": result.cause, "reason": result.reason}
            cases.append({"photo": photo, **decision, "tablets": found})
    return {"model": name, "cases": cases}


def _threshold_vectors(model: Model, run: Vector, folder: VectorFolder) -> Iterator[Vector]:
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
            yield _run(folder.model(amended(model, thresholds=thresholds)), [photo], folder)


def _range_vectors(name: str, model: Model, folder: VectorFolder) -> Iterator[Vector]:
    """The model's operating range. If that is estimated from a baseline, also on both sides of each rule."""
    yield _range_case(name, model)
    baseline = model.manifest.baseline
    if baseline and not model.manifest.operating_range:
        yield from (
            _range_case(folder.model(variant), variant) for variant in _baseline_variants(model, baseline)
        )


def _range_case(name: str, model: Model) -> Vector:
    return {"model": name, "range": msgspec.to_builtins(operating_range_of(model))}


def _baseline_variants(model: Model, baseline: Baseline) -> Iterator[Model]:
    training = model.manifest.training
    above = math.nextafter(_MOST_VARIETY, 1)
    deviations = ("brightness", _MOST_VARIETY), ("brightness", above), ("length_px", above), ("sharpness", 1)
    for measure, deviation in deviations:
        spread = changed(getattr(baseline, measure), deviation=deviation)
        yield amended(model, baseline=changed(baseline, **{measure: spread}))
    yield amended(model, baseline=None)
    if training:
        yield amended(model, training=changed(training, settings=changed(training.settings, paper=True)))
    crops = model.self_test.crops.copy()
    crops[0] = crops[0, ..., 1:2]
    yield replace(model, self_test=replace(model.self_test, crops=crops))


def _framings(photo: Photo, roi: Roi, folder: VectorFolder) -> Iterator[Vector]:
    for geometry in FRAMINGS:
        crop = folder.picture(roi.crop(photo, geometry))
        yield {"geometry": msgspec.to_builtins(geometry), "tablet": roi.detection, "crop": crop}


def _sampling(folder: VectorFolder) -> Vector:
    """On noise, where one skipped or misplaced tap shows. Windows are of every scale, and pass the edges."""
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (401, 523, 3), np.uint8)
    photo, cases = open_photo(noise), []
    for index in range(80):
        size = rng.integers(8, 48, 2).tolist()
        width, height = np.multiply(size, 2 ** rng.uniform(-2, 4) * rng.uniform(0.7, 1.4, 2)).tolist()
        cx, cy = rng.uniform(-40, 560, 2).tolist()
        window = Window(cx, cy, width, height, index % 2 * rng.uniform(-180, 180))
        box = (*rng.integers(0, 200, 2).tolist(), *rng.integers(250, 401, 2).tolist())
        pictures = {
            "sample": photo.sample(window, size),
            "sample_fast": photo.sample_fast(window, size),
            "overview": photo.overview(size, box),
        }
        names = {method: folder.picture(pixels) for method, pixels in pictures.items()}
        cases.append({"window": astuple(window), "box": box, "size": size, **names})
    # An overview is as wide or as high as its box where that is small or narrow.
    box = 11, 7, 311, 207
    unscaled = [
        {"box": box, "size": size, "overview": folder.picture(photo.overview(size, box))}
        for size in ((300, 200), (300, 192), (288, 200), (300, 32), (64, 200))
    ]
    return {"photo": folder.picture(noise), "cases": cases, "unscaled": unscaled}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="MODEL", type=Path, nargs="+")
    parser.add_argument("--photos", type=Path, required=True, help="the first must show a tablet")
    parser.add_argument(
        "--rig", metavar="MODEL", type=Path, action="append", default=[], help="of a fixed rig"
    )
    parser.add_argument("--rig-photos", type=Path, action="append", default=[], help="from that rig")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    photos, rig_photos = (list(find_photos(each)) for each in ([arguments.photos], arguments.rig_photos))
    write_vectors(arguments.models, photos, arguments.output, arguments.rig, rig_photos)


if __name__ == "__main__":
    main()

"""One product's rows of the scoreboard."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

from PIL import Image

import pvedge
from benchmarks.accuracy.composed import Scene, composed_scenes, foreign_objects
from benchmarks.accuracy.degradations import SWEEP
from benchmarks.accuracy.look_alikes import look_alikes
from benchmarks.accuracy.sets import DataSplit, some
from pvedge._internal.parallel import ordered_map
from pvedge.evaluation.statistics import auroc
from pvedge.imaging import Pixels, Source
from pvedge.results.result import Screening

_GOOD_PHOTOS_EDITED = 6
_COMPOSED_RIG_PHOTOS = 30


@dataclass
class ScoreboardRow:
    """For each column, whether each case counts towards it. `errors` names those that came out wrong."""

    cases: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)
    auroc: float | None = None

    def check(self, column: str, wrong: bool, name: str) -> None:
        self.cases[column].append(wrong)
        if wrong:
            self.errors.append(f"{column}: {name}")


def product_rows(
    data: DataSplit, product: str, inspectors: Mapping[str, pvedge.Inspector], *, sweep: bool = True
) -> dict[str, ScoreboardRow]:
    """A row for each model. Each picture is made once for all of them. `sweep` adds the degradations."""
    rows = {name: ScoreboardRow() for name in inspectors}
    good, defective = (data.labelled(product, label) for label in ("normal", "defective"))
    edited = some(good, _GOOD_PHOTOS_EDITED)

    def inspect(source: Source) -> dict[str, pvedge.Result]:
        return {name: inspector.inspect(source) for name, inspector in inspectors.items()}

    def degraded(path: Path) -> list[tuple[str, str, dict[str, pvedge.Result]]]:
        photo = _image(path)
        return [(kind, name, inspect(make(photo))) for kind in SWEEP for name, make in SWEEP[kind].items()]

    clean = dict(zip(good + defective, ordered_map(inspect, good + defective), strict=True))
    for model, row in rows.items():
        by_path = {path: each[model] for path, each in clean.items()}
        row.auroc = auroc(
            list(map(highest_score, by_path.values())), [path in defective for path in by_path]
        ).value
        for path in defective:
            row.check("escapes", by_path[path].verdict == "normal", _named(path, by_path[path]))
        for path in good:
            row.check("false alarms", by_path[path].verdict != "normal", _named(path, by_path[path]))
            row.cases["retakes"].append(by_path[path].verdict == "retake")
            count = len(by_path[path].tablets)
            row.cases["right count"].append(count == 1)
            if count != 1:
                row.errors.append(f"right count: {path.name} has 1, found {count}")

    for results in ordered_map(inspect, data.others(product)):
        for model, result in results.items():
            rows[model].check("other products", result.verdict == "normal", result.source)
    for name, results in ordered_map(lambda each: (each[0], inspect(each[1])), _look_alikes(edited)):
        for model, result in results.items():
            rows[model].check("look-alikes", result.verdict == "normal", name)

    free = {name: each for name, each in inspectors.items() if not each.manifest.rig}
    if free:
        _check_scenes(composed_scenes(_pixels(edited), foreign_objects(data)), free, rows)
    for name, inspector in inspectors.items():
        if inspector.manifest.kind == "taught" and (rig := inspector.manifest.rig):
            with _composed_rig(data, product, rig.length_px) as wide:
                scenes = composed_scenes(_pixels(edited), foreign_objects(data), rig.length_px)
                _check_scenes(scenes, {name: wide}, rows)

    swept = defective + edited if sweep else []
    for path, outcomes in zip(swept, ordered_map(degraded, swept), strict=True):
        for kind, name, results in outcomes:
            for model, result in results.items():
                before, case = clean[path][model].verdict, f"{name}, {_named(path, result)}"
                if path in defective and before != "normal":
                    rows[model].check(kind, result.verdict == "normal", case)
                elif path in edited and before == "normal":
                    rows[model].check("blamed", result.verdict in ("review", "defective"), case)
                    rows[model].cases["still normal"].append(result.verdict == "normal")
    return rows


def _check_scenes(
    scenes: Iterable[Scene], inspectors: Mapping[str, pvedge.Inspector], rows: Mapping[str, ScoreboardRow]
) -> None:
    def inspect(scene: Scene) -> tuple[Scene, dict[str, pvedge.Result]]:
        return scene, {name: inspector.inspect(scene.pixels) for name, inspector in inspectors.items()}

    for scene, results in ordered_map(inspect, scenes):
        for model, result in results.items():
            row, normal = rows[model], result.verdict == "normal"
            if not scene.control:
                row.check("composed", normal, f"{scene.name} ({len(result.tablets)} found)")
                continue
            row.cases["controls"].append(normal)
            if not normal:
                row.errors.append(f"controls: {scene.name} ({result.verdict}: {result.reason})")


def _composed_rig(data: DataSplit, product: str, length_px: float) -> pvedge.Inspector:
    """A rig refuses the wider frame of the composed scenes, so another is taught on such scenes."""
    photos = some(data.photos(product, "train", "normal"), _COMPOSED_RIG_PHOTOS)
    controls = takewhile(lambda scene: scene.control, composed_scenes(_pixels(photos), {}, length_px))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "composed.pvedge")
        pvedge.teach([scene.pixels for scene in islice(controls, 0, None, 2)], path, rig=True)
        return pvedge.Inspector(path)


def _pixels(paths: list[Path]) -> dict[str, Pixels]:
    return {path.name: pvedge.read_image(path) for path in paths}


def count_row(counts: Mapping[Path, int]) -> ScoreboardRow:
    """How many photos `pvedge.locate` counts right. One that cannot be read holds no tablet."""

    def found(path: Path) -> int:
        try:
            return len(pvedge.locate(path).tablets)
        except pvedge.PvedgeError:
            return 0

    row = ScoreboardRow()
    for (path, true), count in zip(counts.items(), ordered_map(found, counts), strict=True):
        row.cases["right count"].append(count == true)
        if count != true:
            row.errors.append(f"right count: {path.name} has {true}, found {count}")
    return row


def _image(path: Path) -> Image.Image:
    return Image.fromarray(pvedge.read_image(path))


def _look_alikes(paths: list[Path]) -> Iterator[tuple[str, Image.Image]]:
    for path in paths:
        yield from ((f"{name}, {path.name}", picture) for name, picture in look_alikes(_image(path)))


def highest_score(result: pvedge.Result | Screening) -> float:
    """The highest, whatever the verdict. A photo with none is rejected, and so ranks with the defects."""
    return max((tablet.score for tablet in result.tablets if tablet.score is not None), default=1.0)


def _named(path: Path, result: pvedge.Result) -> str:
    return f"{path.name} ({result.verdict}: {result.reason or f'score {highest_score(result):.2f}'})"

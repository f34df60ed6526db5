"""One product's rows of the scoreboard."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

import pvedge
from benchmarks.accuracy.degradations import SWEEP
from benchmarks.accuracy.look_alikes import look_alikes
from benchmarks.accuracy.sets import DataSplit, some
from pvedge._internal.parallel import ordered_map
from pvedge.evaluation.statistics import auroc
from pvedge.imaging import Source

_GOOD_PHOTOS_EDITED = 6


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
    data: DataSplit, product: str, inspectors: Mapping[str, pvedge.Inspector]
) -> dict[str, ScoreboardRow]:
    """A row for each model. Each picture is made once for all of them."""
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
        row.auroc = auroc(list(map(_score, by_path.values())), [path in defective for path in by_path]).value
        for path in defective:
            row.check("escapes", by_path[path].verdict == "normal", _named(path, by_path[path]))
        for path in good:
            row.check("false alarms", by_path[path].verdict != "normal", _named(path, by_path[path]))
            row.cases["retakes"].append(by_path[path].verdict == "retake")
            row.cases["right count"].append(len(by_path[path].tablets) == 1)

    for results in ordered_map(inspect, data.others(product)):
        for model, result in results.items():
            rows[model].check("other products", result.verdict == "normal", result.source)
    for name, results in ordered_map(lambda each: (each[0], inspect(each[1])), _look_alikes(edited)):
        for model, result in results.items():
            rows[model].check("look-alikes", result.verdict == "normal", name)

    for path, outcomes in zip(defective + edited, ordered_map(degraded, defective + edited), strict=True):
        for kind, name, results in outcomes:
            for model, result in results.items():
                before, case = clean[path][model].verdict, f"{name}, {_named(path, result)}"
                if path in defective and before != "normal":
                    rows[model].check(kind, result.verdict == "normal", case)
                elif path in edited and before == "normal":
                    rows[model].check("blamed", result.verdict in ("review", "defective"), case)
                    rows[model].cases["still normal"].append(result.verdict == "normal")
    return rows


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


def _score(result: pvedge.Result) -> float:
    """The highest, whatever the verdict. A photo with none is rejected, and so ranks with the defects."""
    return max((tablet.score for tablet in result.tablets if tablet.score is not None), default=1.0)


def _named(path: Path, result: pvedge.Result) -> str:
    return f"{path.name} ({result.verdict}: {result.reason or f'score {_score(result):.2f}'})"

"""An end-to-end demo, from photos to a report, on tablets that pvedge draws itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pvedge._internal.files import StrPath, check_writable
from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.evaluation import evaluate
from pvedge.evaluation.report import write_report
from pvedge.inspector import Inspector
from pvedge.results.annotation import save_picture, saving_pictures
from pvedge.results.result import Result
from pvedge.synthetic import DEFECTS, PRODUCTS, Scene, tablet_photo, tray_photo
from pvedge.teaching import TeachingResult, teach

_PRODUCT = PRODUCTS["caplet"]
_LENGTH_PX = 210
_DAMAGE = {1: "chip", 4: "crack", 7: "speck", 9: "stain", 10: "half"}
_LABELLED_EACH = 20

Drawings = dict[Path, Callable[[], Scene]]


@dataclass(frozen=True)
class Demo:
    """What the demo made. Every figure in it is of drawn tablets."""

    model: Path
    taught: TeachingResult
    results: tuple[Result, ...]
    pictures: Path
    report: Path


def run_demo(output: StrPath = "pvedge-demo", *, progress: bool = False) -> Demo:
    """Draw trays of tablets into `output`, teach a model from the good ones, inspect the rest, and report."""
    folder = Path(output)
    model, pictures, report = folder / "demo.pvedge", folder / "annotated", folder / "demo-report.html"
    check_writable(model)
    good, trays, labelled = (
        _good(folder / "drawn-good"),
        _trays(folder / "drawn-trays"),
        folder / "drawn-labelled",
    )
    drawings = good | trays | _labelled(labelled)
    drawn = ordered_map(lambda path: save_picture(drawings[path]().image, path), drawings)
    list(track(drawn, "Drawing tablets", len(drawings), show=progress))

    taught = teach(good, model, progress=progress)
    with Inspector(model) as inspector:
        results = tuple(saving_pictures(inspector.inspect_many(trays), list(trays), pictures))
    write_report(evaluate(model, labelled, progress=progress), report)
    return Demo(model, taught, results, pictures, report)


def _tray(seed: int, count: int, defects: dict[int, str] | None = None) -> Callable[[], Scene]:
    return partial(tray_photo, _PRODUCT, seed, count, defects=defects, both_faces=True, length_px=_LENGTH_PX)


def _good(folder: Path) -> Drawings:
    return {folder / f"tray-{seed}.jpg": _tray(seed, 15) for seed in (1, 2, 3, 4)}


def _trays(folder: Path) -> Drawings:
    return {folder / "clean.jpg": _tray(11, 8), folder / "damaged.jpg": _tray(12, 14, _DAMAGE)}


def _labelled(folder: Path) -> Drawings:
    defects = [None] * _LABELLED_EACH + [DEFECTS[index % len(DEFECTS)] for index in range(_LABELLED_EACH)]
    photo = partial(tablet_photo, _PRODUCT, surface="plain", size=(400, 400), length_px=_LENGTH_PX)
    return {
        folder / (defect or "normal") / f"{seed}.jpg": partial(photo, seed, defect=defect, back=seed % 2 == 1)
        for seed, defect in enumerate(defects, 100)
    }

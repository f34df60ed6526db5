"""`pvedge.write_report`: the tables and data of the page, and rendering it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import jinja2

from pvedge._internal.files import StrPath, atomic_write, check_writable
from pvedge.data import NORMAL
from pvedge.evaluation import Evaluation, Run, tables
from pvedge.evaluation.classes import ClassificationReport
from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.observation import Observation, joined
from pvedge.evaluation.report.curves import charts
from pvedge.evaluation.report.pictures import Shown, Thumbnail, is_error, make_pictures, worst_first
from pvedge.evaluation.source import LABEL
from pvedge.evaluation.tables import ErrorSummary
from pvedge.model import library_versions
from pvedge.results.decision import WORST_FIRST, Verdict

NOT_CLASSIFIED = "not classified"

_LIBRARIES = ("numpy", "onnxruntime", "pillow", "simplejpeg")


@dataclass(frozen=True)
class MatrixCell:
    count: int
    share: float
    """Of its row."""
    tone: str
    filter: Mapping[str, str]
    """The fields of the photos that it opens."""


@dataclass(frozen=True)
class Matrix:
    columns: Sequence[str]
    rows: Mapping[str, Sequence[MatrixCell]]


@dataclass(frozen=True)
class Subset:
    name: str
    metrics: Metrics
    verdicts: Matrix
    kinds: Matrix | None
    """Only where it says more than `verdicts`."""
    classes: tables.Table
    breakdowns: Sequence[tables.Table]


def _subsets(run: Run) -> list[Subset]:
    unseen = _subset("unseen", run, run.metrics)
    return (
        [unseen, _subset("all", run, Metrics(run.observations, run.threshold))] if run.left_out else [unseen]
    )


def _subset(name: str, run: Run, metrics: Metrics) -> Subset:
    photos = metrics.observations
    classes = ClassificationReport.of(photos, run.class_mapping, run.manifest)
    return Subset(
        name,
        metrics,
        _verdicts(photos),
        _kinds(classes) if run.class_mapping.kinds or run.class_mapping.min_confidence else None,
        tables.classes_table(classes),
        [tables.breakdown_table(column, run.breakdown(column, photos)) for column in run.columns],
    )


def _verdicts(photos: Sequence[Observation]) -> Matrix:
    counts, totals = Counter((each.label, each.verdict) for each in photos), Counter(e.label for e in photos)
    columns = WORST_FIRST[::-1]

    def cell(label: str, verdict: Verdict) -> MatrixCell:
        tone = "right" if (verdict == "normal") == (label == NORMAL) else "wrong"
        count = counts[label, verdict]
        return MatrixCell(count, count / totals[label], tone, {"label": label, "verdict": verdict})

    labels = sorted(totals, key=lambda label: (label != NORMAL, label))
    return Matrix(columns, {label: [cell(label, verdict) for verdict in columns] for label in labels})


def _kinds(classes: ClassificationReport) -> Matrix:
    confusion = classes.confusion
    rows = {}
    for actual, classified, rest in zip(
        confusion.labels, confusion.rows, confusion.unclassified, strict=True
    ):
        if total := sum(classified) + rest:
            rows[actual] = [
                MatrixCell(count, count / total, _tone(actual, found), {"actual": actual, "found": found})
                for found, count in zip((*confusion.labels, ""), (*classified, rest), strict=True)
            ]
    return Matrix((*confusion.labels, NOT_CLASSIFIED), rows)


def _tone(actual: str, found: str) -> str:
    return "right" if found == actual else "wrong" if found else "held"


def write_report(evaluation: Evaluation, path: StrPath, *, progress: bool = False) -> None:
    """Write an evaluation as one HTML file that needs no network and no other file.

    Args:
        evaluation: What `evaluate` returned. Its photos must still be in place, as some are read again.
        path: The file to write.
        progress: Draw progress bars on a terminal.

    Raises:
        DatasetError: A photo has changed or gone since it was inspected.
        PvedgeError: The file cannot be written.

    Example:
        >>> pvedge.write_report(pvedge.evaluate("aspirin.pvedge", "photos"), "report.html")
    """
    check_writable(path)
    pictures = make_pictures(evaluation.runs, progress=progress)
    sections = [(run, _subsets(run)) for run in evaluation.runs]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pvedge.evaluation.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    environment.filters["thousands"] = "{:,}".format
    environment.globals |= {
        "ErrorSummary": ErrorSummary,
        "tables": tables,
        "source": lambda name: environment.loader.get_source(environment, name)[0],  # type: ignore[union-attr]
    }
    page = environment.get_template("report.html.jinja").render(
        evaluation=evaluation,
        sections=sections,
        script_data=[_script_data(run, subsets, pictures) for run, subsets in sections],
        versions=library_versions(*_LIBRARIES),
        written=datetime.now().astimezone(),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))  # A file's name need not be valid Unicode.


def _script_data(run: Run, subsets: Sequence[Subset], pictures: Mapping[Shown, Thumbnail]) -> dict[str, Any]:
    issues = {each.observation: str(each) for each in run.label_issues}
    return {
        "threshold": run.threshold,
        "columns": _columns(run),
        "charts": {subset.name: charts(run, subset.metrics) for subset in subsets},
        "photos": [
            _photo(run, each, pictures.get((run, each)), issues.get(each)) for each in worst_first(run)
        ],
    }


def _columns(run: Run) -> list[str]:
    """The columns that the gallery can filter by. The label has a filter of its own."""
    return [column for column in run.columns if column != LABEL]


def _photo(run: Run, each: Observation, picture: Thumbnail | None, issue: str | None) -> dict[str, Any]:
    fields = {
        "name": run.data.relative(each.sample),
        "label": each.label,
        "defective": each.sample.defective,
        "verdict": each.verdict,
        "score": each.score,
        "held": each.held or None,
        "actual": joined(run.class_mapping.actual(each.sample.labels)),
        "found": joined(run.class_mapping.predicted(each)),
        "readable": each.readable,
        "error": is_error(run, each),
        "cause": each.cause,
        "reason": each.reason,
        "seen": each.seen and str(each.seen),
        "issue": issue,
        "groups": [each.sample.groups.get(column, "") for column in _columns(run)],
        "picture": picture and vars(picture),
    }
    return {name: value for name, value in fields.items() if value is not None}

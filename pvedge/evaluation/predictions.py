"""The CSV of predictions."""

import csv
import io
import re
from collections.abc import Iterator

from pvedge.evaluation.observation import joined
from pvedge.evaluation.results import Evaluation
from pvedge.evaluation.run import Run
from pvedge.files import StrPath, atomic_write

Cell = str | float | None

_HEADER = (
    "model",
    "data",
    "photo",
    "label",
    "verdict",
    "score",
    "class",
    "tablets",
    "reason",
    "seen",
    "sha256",
)
# A spreadsheet runs a cell that starts like this. In much of Europe a semicolon starts a cell too.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠]|[\t\r])")


def write_predictions(evaluation: Evaluation, path: StrPath) -> None:
    """Write one row for each model and photo, seen or not."""
    labels = list(dict.fromkeys(label for run in evaluation.runs for label in run.manifest.labels))
    samples = (each.sample for run in evaluation.runs for each in run.observations)
    columns = list(dict.fromkeys(column for sample in samples for column in sample.groups))
    header: list[Cell] = [*_HEADER, *(f"p({label})" for label in labels)]
    header += [f"{column} (data)" if column in header else column for column in columns]
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (header, *(row for run in evaluation.runs for row in _rows(run, labels, columns))):
        writer.writerow(_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode("utf-8-sig", "backslashreplace"))  # Excel needs the mark.


def _rows(run: Run, labels: list[str], columns: list[str]) -> Iterator[list[Cell]]:
    for each in run.observations:
        probabilities = (each.tablet and each.score is not None and each.tablet.probabilities) or {}
        yield [
            *(run.model, run.data.path, each.sample.name, each.label, each.verdict, each.score),
            *(
                joined(run.naming.predicted(each)),
                each.tablets,
                each.reason,
                str(each.seen or ""),
                each.sha256,
            ),
            *map(probabilities.get, labels),
            *map(each.sample.groups.get, columns),
        ]

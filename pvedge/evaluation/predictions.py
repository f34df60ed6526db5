"""The CSV of predictions."""

from collections.abc import Iterator

from pvedge._internal.files import StrPath
from pvedge._internal.spreadsheet import Cell, write_csv
from pvedge.evaluation.observation import joined
from pvedge.evaluation.results import Evaluation, Run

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


def write_predictions(evaluation: Evaluation, path: StrPath) -> None:
    """Write a CSV with one row for each model and photo, including the photos that a model has seen.

    Args:
        evaluation: What `evaluate` returned.
        path: The file to write.

    Raises:
        PvedgeError: The file cannot be written.

    Example:
        >>> pvedge.write_predictions(pvedge.evaluate("aspirin.pvedge", "photos"), "predictions.csv")
    """
    labels = list(dict.fromkeys(label for run in evaluation.runs for label in run.manifest.labels))
    samples = (each.sample for run in evaluation.runs for each in run.observations)
    columns = list(dict.fromkeys(column for sample in samples for column in sample.groups))
    header: list[Cell] = [*_HEADER, *(f"p({label})" for label in labels)]
    header += [f"{column} (data)" if column in (*header, "cause") else column for column in columns]
    header.append("cause")  # Last, so that programs which count columns find the others where they were.
    write_csv((header, *(row for run in evaluation.runs for row in _rows(run, labels, columns))), path)


def _rows(run: Run, labels: list[str], columns: list[str]) -> Iterator[list[Cell]]:
    for each in run.observations:
        probabilities = (each.tablet and each.score is not None and each.tablet.probabilities) or {}
        yield [
            *(run.model, run.data.path, each.sample.name, each.label, each.verdict, each.score),
            *(
                joined(run.class_mapping.predicted(each)),
                each.tablets,
                each.reason,
                str(each.seen or ""),
                each.sha256,
            ),
            *map(probabilities.get, labels),
            *map(each.sample.groups.get, columns),
            each.cause,
        ]

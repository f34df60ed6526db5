"""`pvedge.write_report`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import jinja2

from pvedge._internal.files import StrPath, atomic_write, check_writable
from pvedge.evaluation import Evaluation, Run, tables
from pvedge.evaluation.answer import Answer
from pvedge.evaluation.groups import LABEL
from pvedge.evaluation.observation import Observation, joined
from pvedge.evaluation.report.curves import charts
from pvedge.evaluation.report.pictures import Picture, Shown, is_error, make_pictures, worst_first
from pvedge.evaluation.report.scopes import Scope, scopes
from pvedge.model import library_versions

_LIBRARIES = ("numpy", "onnxruntime", "pillow", "simplejpeg")


def write_report(evaluation: Evaluation, path: StrPath, *, progress: bool = False) -> None:
    """Write `evaluation` as one HTML file that needs no network and no other file.

    >>> write_report(evaluate("aspirin.pvedge", "photos"), "report.html")  # doctest: +SKIP

    The photos must still be where they were: the small ones that the report shows are read again.
    """
    check_writable(path)
    pictures = make_pictures(evaluation.runs, progress=progress)
    sections = [(run, scopes(run)) for run in evaluation.runs]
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
        "Answer": Answer,
        "tables": tables,
        "source": lambda name: environment.loader.get_source(environment, name)[0],  # type: ignore[union-attr]
    }
    page = environment.get_template("report.html.jinja").render(
        evaluation=evaluation,
        sections=sections,
        script_data=[_script_data(run, parts, pictures) for run, parts in sections],
        versions=library_versions(*_LIBRARIES),
        written=datetime.now().astimezone(),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))  # A file's name need not be valid Unicode.


def _script_data(run: Run, parts: Sequence[Scope], pictures: Mapping[Shown, Picture]) -> dict[str, Any]:
    doubts = {each.observation: str(each) for each in run.suspects}
    return {
        "threshold": run.threshold,
        "columns": _columns(run),
        "charts": {scope.name: charts(run, scope.metrics) for scope in parts},
        "photos": [
            _photo(run, each, pictures.get((run, each)), doubts.get(each)) for each in worst_first(run)
        ],
    }


def _columns(run: Run) -> list[str]:
    """Those of the group filter. The label has a filter of its own."""
    return [column for column in run.columns if column != LABEL]


def _photo(run: Run, each: Observation, picture: Picture | None, doubt: str | None) -> dict[str, Any]:
    fields = {
        "name": run.data.relative(each.sample),
        "label": each.label,
        "defective": each.sample.defective,
        "verdict": each.verdict,
        "score": each.score,
        "held": each.held or None,
        "actual": joined(run.naming.actual(each.sample.labels)),
        "found": joined(run.naming.predicted(each)),
        "readable": each.readable,
        "error": is_error(run, each),
        "cause": each.cause,
        "reason": each.reason,
        "seen": each.seen and str(each.seen),
        "doubt": doubt,
        "groups": [each.sample.groups.get(column, "") for column in _columns(run)],
        "picture": picture and vars(picture),
    }
    return {name: value for name, value in fields.items() if value is not None}

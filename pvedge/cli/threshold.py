"""`pvedge threshold`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
from click.core import ParameterSource

from pvedge.cli import options
from pvedge.cli.evaluate import confidence, split_choice
from pvedge.cli.output import note, print_facts, print_json
from pvedge.evaluation import choose_threshold, set_threshold
from pvedge.evaluation.thresholding import ThresholdUpdate


@click.command()
@options.models
@click.option("--data", metavar="DATA", type=options.PATH, help="A folder, a zip or a CSV.")
@click.option("--value", type=float, metavar="SCORE", help="In place of --data: a threshold of your own.")
@click.option(
    "-o",
    "--output",
    metavar="MODEL",
    required=True,
    type=options.PATH,
    help="The file to write; a folder for several.",
)
@click.option(
    "--recall",
    type=float,
    metavar="SHARE",
    help="Prove that this share of defects reaches the threshold, as 0.95.",
)
@click.option(
    "--false-reject",
    type=float,
    metavar="SHARE",
    help="Prove that no more good tablets reach it, as 0.02.",
)
@confidence
@click.option(
    "--review", type=float, metavar="SCORE", help="Where the review band starts.  [default: in proportion]"
)
@click.option("--split", type=split_choice, help="The part of DATA to use.  [default: val]")
@options.measuring
def threshold(
    models: tuple[Path, ...],
    data: Path | None,
    value: float | None,
    output: Path,
    as_json: bool,
    **choices: Any,
) -> None:
    """Choose the threshold and the review band on validation photos, or set them to given numbers.

    With no target, the PharmaVision rule: the best F2, averaged over the models. Exits 1, and writes nothing,
    if the data cannot prove a target.
    """
    if value is not None:
        _set(models, value, output, choices["review"], as_json)
        return
    if data is None:
        raise click.UsageError("give --data to choose the threshold on photos, or --value and a number.")
    choice = choose_threshold(models, data, output, progress=True, **choices)
    for text in choice.notes:
        note(text)
    if as_json:
        print_json(choice.to_json())
    elif choice.passed:
        print_facts(fact for model in choice.models for fact in _facts(model))
    else:
        print_facts([("not proven", str(choice.refusal))])
    if not choice.passed:
        note("Nothing was written.")
        sys.exit(1)
    note("These photos now count as seen. Measure the model on others with `pvedge evaluate`.")


def _set(models: tuple[Path, ...], value: float, output: Path, review: float | None, as_json: bool) -> None:
    ctx = click.get_current_context()
    for each in ctx.command.params:
        given = ctx.get_parameter_source(each.name or "") is ParameterSource.COMMANDLINE
        if given and each.name not in ("models", "value", "output", "review", "as_json"):
            raise click.UsageError(f"--value measures nothing, so {each.opts[0]} has no use: leave one out.")
    if len(models) > 1:
        raise click.UsageError("--value sets one model at a time: give one.")
    thresholds = set_threshold(models[0], value, output, review=review)
    if as_json:
        written = {"model": str(models[0]), "output": str(output), "thresholds": thresholds}
        print_json(msgspec.to_builtins({"passed": True, "models": [written], "refusal": None, "notes": []}))
    else:
        print_facts([("model", str(output)), *thresholds.rows()])
    note("No rate is proven for this threshold. Measure the model with `pvedge evaluate`.")


def _facts(model: ThresholdUpdate) -> Iterator[tuple[str, str]]:
    now, before = model.thresholds, model.before
    yield "model", model.output
    yield "threshold", f"{now.defective:g} (was {before.defective:.4g})"
    held = f"{model.good_in_review:,} of {model.rejected.tablets:,} good tablets lie in it"
    yield "review band", f"from {now.review:g} (was {before.review:.4g}); {held}"
    yield "chosen for", now.origin
    yield "escapes", str(model.escape)
    yield "false alarms", str(model.false_alarm)
    yield "the paper's metrics", f"at score >= {now.defective:g}; a retake is an error"
    yield "  false negatives", str(model.missed)
    yield "  false rejects", str(model.rejected)

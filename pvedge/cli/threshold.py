"""`pvedge threshold`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pvedge.cli import options
from pvedge.cli.evaluate import confidence, split_choice
from pvedge.cli.output import note, print_facts, print_json
from pvedge.evaluation import choose_threshold
from pvedge.evaluation.thresholding import ThresholdUpdate


@click.command()
@options.models
@click.option("--data", required=True, metavar="DATA", type=options.PATH, help="A folder, a zip or a CSV.")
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
def threshold(models: tuple[Path, ...], data: Path, output: Path, as_json: bool, **choices: Any) -> None:
    """Choose the threshold and the review band on validation photos.

    With no target, the PharmaVision rule: the best F2, averaged over the models. Exits 1, and writes nothing,
    if the data cannot prove a target.
    """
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

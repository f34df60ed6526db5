"""`pvedge optimize`."""

from pathlib import Path
from typing import Any

import click

from pvedge.cli import options
from pvedge.cli.output import note, print_facts, print_json, print_table
from pvedge.deploy.optimize import RUNS, OptimizationResult, VariantResult, optimize_model


@click.command()
@options.model
@click.option(
    "--data", metavar="DATA", required=True, type=options.PATH, help="A dataset, or a folder of good photos."
)
@options.output
@click.option(
    "--backend", "backends", multiple=True, help="Try only this one; repeat for more.  [default: all here]"
)
@click.option(
    "--fine-tune/--no-fine-tune", default=True, help="Train an INT8 graph that fails the gate. Needs torch."
)
@click.option("--runs", default=RUNS, type=options.COUNT, metavar="N", help="Timed passes of each variant.")
@options.framing
@options.class_names
@options.bit_depth
@options.threads
@options.as_json
def optimize(model: Path, data: Path, output: Path, as_json: bool, **choices: Any) -> None:
    """Write this device's fastest variant that keeps the verdicts.

    Run it on the device, while that is otherwise idle. Exits 1, with nothing written, if the photos cannot
    judge the model.
    """
    result = optimize_model(model, data, output, progress=True, log=note, **choices)
    if as_json:
        for entry in result.entries:
            print_json({"model": str(model), **entry.to_json(), "chosen": entry is result.chosen})
    else:
        _print(result, output)


def _print(result: OptimizationResult, output: Path) -> None:
    header = ("backend", "precision", "gate", "median ms", "verdicts changed", "most drift")
    print_table(header, (_row(entry, result.chosen) for entry in result.entries), left=3)
    for entry in result.entries:
        if entry.reason:
            note(f"{entry.variant.backend} in {_precision(entry)}: {entry.reason}.")
    chosen, record = result.chosen, result.model.manifest.optimization
    assert record is not None
    click.echo()
    print_facts([("wrote", f"{output}: {chosen.variant.backend} in {_precision(chosen)}"), *record.rows()])


def _row(entry: VariantResult, chosen: VariantResult) -> list[str]:
    names = [entry.variant.backend, _precision(entry)]
    if entry.gate is None or entry.median_ms is None:
        return [*names, "did not run", "", "", ""]
    agreement, outcome = entry.gate.agreement, "passed" if entry.passed else "refused"
    figures = [
        f"{entry.median_ms:.2f}",
        f"{agreement.changed} of {agreement.tablets}",
        f"{agreement.max_drift:.4f}",
    ]
    return [*names, "chosen" if entry is chosen else outcome, *figures]


def _precision(entry: VariantResult) -> str:
    return entry.variant.precision + (" fine-tuned" if entry.fine_tuned else "")

"""`pvedge train` and `pvedge import`."""

import sys
from pathlib import Path
from typing import Any

import click

from pvedge._internal.progress import waiting
from pvedge.cli import options
from pvedge.cli.output import note, print_facts
from pvedge.model.training import Settings
from pvedge.networks.catalogue import ARCHITECTURES

_PAPER = Settings()
_arch = click.option(
    "--arch", metavar="NAME", required=True, help=f"{', '.join(ARCHITECTURES)}, or timm:NAME."
)


@click.command()
@click.argument("data", type=options.PATH)
@_arch
@options.output
@click.option("--epochs", default=_PAPER.max_epochs, metavar="N", help="The most epochs to train.")
@click.option(
    "--weights",
    metavar="NAME|FILE|none",
    help="Start from a hub model, a file or random weights.  [default: the architecture's own]",
)
@click.option("--teacher", metavar="MODEL", type=options.PATH, help="A trained model to learn from as well.")
@click.option("--paper", is_flag=True, help="Pin the PharmaVision protocol: FP32, cropped, its own weights.")
@click.option("--resume", is_flag=True, help="Continue a stopped run, and refuse if this one differs.")
@options.framing
@options.rig
@options.bit_depth
@options.class_names
@click.option("--resplit", is_flag=True, help="Pool the dataset's splits and deal them afresh.")
@click.option("--seed", default=_PAPER.seed, metavar="N", help="Of the split, the variants and their order.")
@click.option("--batch-size", default=_PAPER.batch_size, metavar="N", help="Crops in a step.")
@click.option(
    "--learning-rate", type=float, metavar="RATE", help="After the warm-up.  [default: 1e-4; for edge 3e-4]"
)
@click.option("--fp32", is_flag=True, help="No mixed precision, even where it is faster.")
@click.option("--device", default="auto", type=click.Choice(["auto", "cpu", "cuda"]), help="Where to train.")
@options.threads
def train(data: Path, arch: str, output: Path, **choices: Any) -> None:
    """Train a classifier on labelled photos.

    DATA is a folder, a zip or a CSV. Exits 1 if under half of the validation defects come out defective.
    """
    from pvedge import training

    try:
        result = training.train(data, arch, output, progress=True, log=note, **choices)
    except KeyboardInterrupt:
        note("To continue, repeat the command with --resume.")
        raise
    records = (result.training, result.model.manifest.rig, result.model.manifest.limits)
    print_facts([("model", str(output)), *(row for each in records if each for row in each.rows())])
    if (false_alarm := result.training.validation.false_alarm) and false_alarm.value > 0.5:
        note("Over half of the good photos are false alarms: add photos or epochs, or try another --arch.")
    if not result.passed:
        note("Under half of the defects come out defective: add photos or epochs, or try another --arch.")
        sys.exit(1)


@click.command("import")
@click.argument("checkpoint", type=options.PATH)
@_arch
@click.option(
    "--classes",
    metavar="A,B",
    required=True,
    help="The checkpoint's classes in its own order. The paper's code has defective,normal.",
)
@options.output
def import_(checkpoint: Path, arch: str, classes: str, output: Path) -> None:
    """Make a model of a state dict from the PharmaVision code.

    It gives the probabilities of the paper's own preprocessing when inspected with --cropped.
    """
    from pvedge import training

    with waiting("Importing", show=True):
        manifest = training.import_checkpoint(checkpoint, arch, classes, output).manifest
    assert manifest.network is not None
    print_facts([("model", str(output)), *manifest.network.rows(), ("labels", ", ".join(manifest.labels))])
    note("The wrong order of --classes inverts every verdict: inspect a known defect, with --cropped.")

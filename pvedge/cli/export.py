"""`pvedge export`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from pvedge.cli import options
from pvedge.cli.output import note, print_facts, print_json
from pvedge.deploy.export import export_model
from pvedge.deploy.targets import TARGETS


@click.command()
@options.model
@click.option("--to", required=True, type=click.Choice(list(TARGETS)), help="What will run it.")
@click.option("-o", "--output", metavar="OUT", required=True, type=options.PATH, help="Where to write.")
@click.option(
    "--precision",
    type=click.Choice(["fp32", "fp16", "int8"], case_sensitive=False),
    help="fp16 and int8 need --data.  [default: the model's own]",
)
@click.option("--data", metavar="DATA", type=options.PATH, help="A dataset, or a folder of good photos.")
@options.framing
@options.class_names
@options.bit_depth
@options.threads
@options.as_json
def export(model: Path, to: str, output: Path, as_json: bool, **choices: Any) -> None:
    """Write a model for another runtime, if it keeps the verdicts.

    OUT's name chooses the form. onnx: NAME.onnx, or NAME.pvedge for pvedge itself. tensorrt: NAME.pvedge,
    NAME.onnx, or on the device NAME.engine. torchscript: NAME.ptl. android: a folder, for an Android Studio
    project. Exits 1, with nothing written, if the gate refuses.
    """
    done = export_model(model, to, output, progress=True, log=note, **choices)
    size = done.size_bytes
    if as_json:
        fields = {"output": str(done.path), "target": to, "precision": done.precision, "bytes": size}
        print_json(fields | msgspec.to_builtins(done.gate))
    else:
        print_facts(
            [("wrote", f"{done.path}: {to}, {done.precision}, {size / 1e6:.1f} MB"), *done.gate.rows()]
        )
    for text in done.notes:
        note(text)

"""`pvedge info`."""

from pathlib import Path

import click

from pvedge.cli import options
from pvedge.cli.output import print_facts, print_json


@click.command()
@click.argument("model", required=False, type=options.PATH)
@options.as_json
def info(model: Path | None, as_json: bool) -> None:
    """Show what a model holds, and which backends work here."""
    from pvedge.results.description import describe

    description = describe(model)
    if as_json:
        print_json(description.to_json())
    else:
        print_facts(description.rows())

"""`pvedge demo`."""

from pathlib import Path

import click

from pvedge.cli import options
from pvedge.cli.output import print_facts


@click.command()
@click.option(
    "-o", "--output", metavar="DIR", default="pvedge-demo", type=options.PATH, help="Where to write."
)
def demo(output: Path) -> None:
    """Teach, inspect and report on tablets that pvedge draws itself."""
    from pvedge.cli.inspect import print_results
    from pvedge.demo import run_demo

    click.echo("These tablets are drawn. They show how pvedge works, and prove nothing about real ones.\n")
    made = run_demo(output, progress=True)
    print_facts([("model", str(made.model)), *made.taught.teaching.rows()])
    click.echo()
    print_results(made.results)
    click.echo()
    print_facts([("pictures", str(made.pictures)), ("report", str(made.report))])
    click.echo("\nNow with your own photos:\n")
    click.secho("  pvedge teach good-photos/ -o product.pvedge", bold=True)
    click.secho("  pvedge inspect product.pvedge new-photos/ --annotate marked/", bold=True)

"""The scoreboard: python -m benchmarks.accuracy DATA

Teaches a model from the good training photos of each product, and measures it. docs/benchmarks.md explains
the columns.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click

import pvedge
from benchmarks.accuracy.degradations import SWEEP
from benchmarks.accuracy.scoring import ScoreboardRow, count_row, product_rows
from benchmarks.accuracy.sets import PRODUCTS, DataSplit

COLUMNS = (
    *("escapes", "false alarms", "retakes", "other products", "look-alikes", "right count"),
    *SWEEP,
    *("degraded", "blamed", "still normal"),
)


def rows(
    data: DataSplit, chosen: tuple[str, ...], models: tuple[tuple[str, Path], ...]
) -> Iterator[tuple[str, ScoreboardRow]]:
    for product in PRODUCTS:
        if (chosen and product not in chosen) or not data.labelled(product, "normal"):
            continue
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            paths = {"taught": Path(folder, "taught.pvedge")}
            try:
                pvedge.teach(data.root / product / "train" / "normal", paths["taught"])
            except pvedge.PvedgeError as error:
                paths.clear()
                yield f"{product}, refused", ScoreboardRow(errors=[str(error)])
            paths |= {path.stem: path for own, path in models if own == product}
            inspectors = {name: stack.enter_context(pvedge.Inspector(path)) for name, path in paths.items()}
            for name, row in (product_rows(data, product, inspectors) if inspectors else {}).items():
                row.cases["degraded"] = [lost for kind in SWEEP for lost in row.cases[kind]]
                yield f"{product}, {name}", row
    for name, counts in data.counted().items():
        if not chosen or name in chosen:
            yield name, count_row(counts)


def table(split: str, board: dict[str, ScoreboardRow]) -> Iterator[str]:
    """In Markdown."""
    lines = [[split, "AUROC", *COLUMNS]]
    for name, row in board.items():
        cells = (f"{sum(cases)}/{len(cases)}" if (cases := row.cases[each]) else "" for each in COLUMNS)
        lines.append([name, "" if row.auroc is None else f"{100 * row.auroc:.1f}", *cells])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        yield f"| {' | '.join(map(str.ljust, line, widths))} |"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["val", "test"]), default="val", help="Tune on val alone.")
@click.option("--set", "chosen", metavar="NAME", multiple=True, help="Only this set.")
@click.option(
    "--model",
    "models",
    metavar="SET FILE",
    type=(click.Choice(PRODUCTS), click.Path(exists=True, path_type=Path)),
    multiple=True,
    help="Also measure this model of that set, such as a trained one.",
)
@click.option("--errors", is_flag=True, help="Name every case that comes out wrong, on stderr.")
def main(
    data: Path, split: str, chosen: tuple[str, ...], models: tuple[tuple[str, Path], ...], errors: bool
) -> None:
    board = {}
    for name, row in rows(DataSplit(data, split), chosen, models):
        board[name] = row
        for error in sorted(row.errors) if errors else ():
            click.echo(f"{name}: {error}", err=True)
    click.echo("\n".join(table(split, board)))


if __name__ == "__main__":
    main()

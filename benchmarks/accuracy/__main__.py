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
from benchmarks.accuracy.tabletop import tabletop_rows

QUICK_COLUMNS = (
    *("escapes", "false alarms", "retakes", "other products", "look-alikes"),
    *("left out", "drawn defects"),
    *("composed", "controls", "right count"),
)
COLUMNS = (*QUICK_COLUMNS, *SWEEP, "degraded", "blamed", "still normal")


def rows(
    data: DataSplit, chosen: tuple[str, ...], models: tuple[tuple[str, Path], ...], *, sweep: bool, rig: bool
) -> Iterator[tuple[str, ScoreboardRow]]:
    for product in PRODUCTS:
        if (chosen and product not in chosen) or not data.labelled(product, "normal"):
            continue
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            paths = {"taught": Path(folder, "taught.pvedge")}
            try:
                pvedge.teach(data.root / product / "train" / "normal", paths["taught"], rig=rig)
            except pvedge.PvedgeError as error:
                paths.clear()
                yield f"{product}, refused", ScoreboardRow(errors=[str(error)])
            paths |= {path.stem: path for own, path in models if own == product}
            inspectors = {name: stack.enter_context(pvedge.Inspector(path)) for name, path in paths.items()}
            measured = product_rows(data, product, inspectors, sweep=sweep) if inspectors else {}
            for name, row in measured.items():
                row.cases["degraded"] = [lost for kind in SWEEP for lost in row.cases[kind]]
                yield f"{product}, {name}", row
    if not rig and (not chosen or "tabletop-pills" in chosen):
        yield from ((f"tabletop-pills, {product}", row) for product, row in tabletop_rows(data))
    for name, counts in data.counted().items():
        if not chosen or name in chosen:
            yield name, count_row(counts)


def table(split: str, board: dict[str, ScoreboardRow], columns: tuple[str, ...]) -> Iterator[str]:
    """In Markdown."""
    lines = [[split, "AUROC", *columns]]
    for name, row in board.items():
        cells = (f"{sum(cases)}/{len(cases)}" if (cases := row.cases[each]) else "" for each in columns)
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
@click.option("--quick", is_flag=True, help="Leave out the sweep of degradations.")
@click.option("--rig", is_flag=True, help="Teach each product as a fixed rig.")
@click.option("--errors", is_flag=True, help="Name every case that comes out wrong, on stderr.")
def main(
    data: Path,
    split: str,
    chosen: tuple[str, ...],
    models: tuple[tuple[str, Path], ...],
    quick: bool,
    rig: bool,
    errors: bool,
) -> None:
    board = {}
    for name, row in rows(DataSplit(data, split), chosen, models, sweep=not quick, rig=rig):
        board[name] = row
        for error in sorted(row.errors) if errors else ():
            click.echo(f"{name}: {error}", err=True)
    click.echo("\n".join(table(split, board, QUICK_COLUMNS if quick else COLUMNS)))


if __name__ == "__main__":
    main()

"""`pvedge bench`."""

from pathlib import Path
from typing import Any

import click

from pvedge._internal.files import check_output
from pvedge._internal.spreadsheet import write_csv
from pvedge.bench import Benchmark
from pvedge.bench.protocol import RUNS, WARMUP
from pvedge.cli import options
from pvedge.cli.output import counted, note, print_json, print_table
from pvedge.errors import BackendError, PvedgeError

# By field: its heading and its number of decimals.
_SPEED = {
    "median_ms": ("median ms", 2),
    "iqr_ms": ("IQR", 2),
    "p95_ms": ("p95", 2),
    "p99_ms": ("p99", 2),
    "max_ms": ("max", 2),
    "fps": ("FPS", 1),
    "misses": ("missed deadlines", 0),
    "paper_median_ms": ("paper ms", 2),
    "paper_iqr_ms": ("paper IQR", 2),
    "paper_fps": ("paper FPS", 1),
}
_DETAIL = {
    "params_m": ("M params", 2),
    "paper_params_m": ("paper params", 2),
    "gflops": ("GFLOPs", 2),
    "paper_gflops": ("paper GFLOPs", 2),
    "file_mb": ("file MB", 1),
    "load_ms": ("load ms", 0),
    "peak_memory_mb": ("peak MB", 0),
    "read_ms": ("read ms", 2),
    "locate_ms": ("locate", 2),
    "crop_ms": ("crop", 2),
    "score_ms": ("score", 2),
    "retakes": ("retakes", 0),
}


@click.command()
@click.argument("model", required=False, type=options.PATH)
@click.option("--arch", metavar="NAME|all", help="Time an untrained network, or the paper's twelve.")
@click.option("--backend", "backends", multiple=True, help="Repeat to compare.  [default: all that run here]")
@click.option(
    "--batch", "batches", multiple=True, default=[1], type=options.COUNT, metavar="N", help="Repeatable."
)
@click.option("--photos", metavar="DIR", type=options.PATH, help="Time file to verdict, stage by stage.")
@options.framing
@click.option("--rate", "rate_hz", type=float, metavar="HZ", help="Feed the photos at this rate.")
@click.option(
    "--deadline", "deadline_ms", type=float, metavar="MS", help="With --rate.  [default: one period]"
)
@click.option(
    "--warmup", default=WARMUP, type=click.IntRange(min=0), metavar="N", help="Passes before timing."
)
@click.option("--runs", default=RUNS, type=options.COUNT, metavar="N", help="Timed passes.")
@options.threads
@options.as_json
@click.option("--csv", metavar="FILE.csv", type=options.PATH, help="Write the figures as CSV.")
@click.option("--plot", metavar="FILE.svg", type=options.PATH, help="Write a box plot.")
def bench(model: Path | None, as_json: bool, csv: Path | None, plot: Path | None, **choices: Any) -> None:
    """Measure latency by the PharmaVision protocol.

    Without a MODEL or --arch, it times a model that it teaches from drawn tablets.
    """
    from pvedge.deploy.benchmark import benchmark

    for output, suffix in ((csv, ".csv"), (plot, ".svg")):
        if output:
            check_output(output, model)
            if output.suffix.lower() != suffix:  # Else `--csv MODEL` would overwrite the model.
                raise PvedgeError(
                    f"{output} is no name for a {suffix} file: give {output.with_suffix(suffix)}"
                )
    result = benchmark(model, progress=True, log=note, **choices)
    rows = result.rows()
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        _print(result)
    if rows and csv:
        write_csv([rows[0], *(row.values() for row in rows)], csv)
    if rows and plot:
        from pvedge.bench.plot import write_plot

        write_plot(result, plot)
    for name, reason in result.skipped.items():
        note(f"Not timed, {name}: {reason.removeprefix(f'{name} cannot run: ')}")
    if result.failures:
        raise BackendError("; ".join(result.failures.values()))


def _print(result: Benchmark) -> None:
    rows = result.rows()
    first, backends = rows[0], [row["backend"] for row in rows]
    rows.sort(key=lambda row: backends.index(row["backend"]))  # The paper's table, once for each.
    varying = [key for key in ("model", "batch") if len({row[key] for row in rows}) > 1]
    _print_columns(rows, ["backend", "device", "precision", *varying], _SPEED)
    unbatched = [row for row in rows if row["batch"] == first["batch"]]
    _print_columns(unbatched, ["backend", "version", *({"model"} & set(varying))], _DETAIL)
    subject = "".join(f"{key} {first[key]}; " for key in ("model", "batch") if key not in varying)
    passes = f"{first['warmup']} warm-up and {first['runs']} timed passes"
    if "rate_hz" in first:
        passes += (
            f" at {first['rate_hz']:g} Hz, each due within {first['deadline_ms']:g} ms, queueing included"
        )
    note(f"Timed: {subject}{passes}; {counted(first['threads'], 'thread')} on {result.machine}.")
    if "paper_fps" in first:
        note("The paper's figures are eager torch on an RTX 3060: a different machine from this one.")


def _print_columns(rows: list[dict[str, Any]], words: list[str], columns: dict[str, tuple[str, int]]) -> None:
    shown = {key: column for key, column in columns.items() if key in rows[0]}
    cells = (
        [str(row[key]) for key in words]
        + ["-" if row[key] is None else f"{row[key]:.{decimals}f}" for key, (_, decimals) in shown.items()]
        for row in rows
    )
    print_table([*words, *(heading for heading, _ in shown.values())], cells, left=len(words))
    click.echo()

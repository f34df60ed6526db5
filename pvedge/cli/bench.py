"""`pvedge bench`."""

from pathlib import Path

import click

from pvedge.bench import Timing, benchmark
from pvedge.bench.protocol import RUNS, WARMUP
from pvedge.cli import options
from pvedge.cli.output import counted, note, print_json, print_table
from pvedge.errors import BackendError


@click.command()
@options.model
@click.option(
    "--backend", "backends", multiple=True, help="Repeat to compare.  [default: all here but torch]"
)
@click.option(
    "--warmup", default=WARMUP, type=click.IntRange(min=0), metavar="N", help="Passes before timing."
)
@click.option("--runs", default=RUNS, type=options.COUNT, metavar="N", help="Timed passes.")
@options.threads
@options.as_json
def bench(
    model: Path, backends: tuple[str, ...], warmup: int, runs: int, threads: int | None, as_json: bool
) -> None:
    """Time a model's forward pass by the PharmaVision protocol."""
    result = benchmark(model, backends, warmup=warmup, runs=runs, threads=threads, progress=True)
    if as_json:
        for timing in result.timings:
            print_json(timing.to_json())
    elif result.timings:
        header = ("backend", "device", "precision", "median ms", "IQR", "p95", "p99", "max", "FPS")
        print_table(header, map(_row, result.timings), left=3)
        note(
            f"Batch 1, {warmup} warm-up passes, {runs} timed, {counted(result.timings[0].threads, 'thread')}."
        )
    if result.failures:
        raise BackendError("; ".join(result.failures.values()))


def _row(timing: Timing) -> list[str]:
    backend, latency = timing.backend, timing.latency
    times = (latency.median_ms, latency.iqr_ms, latency.p95_ms, latency.p99_ms, latency.max_ms)
    return [
        backend.name,
        backend.device,
        backend.precision,
        *(f"{ms:.2f}" for ms in times),
        f"{timing.fps:.1f}",
    ]

"""What evaluation costs beside inspection, and how a report of 10,000 photos fares.

python -m benchmarks.evaluating MODEL DATA [--page report.html]
"""

import dataclasses
import itertools
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

import pvedge
from benchmarks.measuring import medians_ms
from pvedge.cli import options
from pvedge.evaluation import Evaluation, Run
from pvedge.evaluation.statistics import Counts, compare
from pvedge.imaging import Box

MANY = 10_000


def bootstrap_jobs() -> dict[str, Callable[[], object]]:
    truth = np.arange(200) < 100
    a, b = truth ^ (np.random.default_rng(0).random((2, 200)) < 0.12)
    return {"F1 interval": lambda: Counts.of(a, truth).f1, "paired test": lambda: compare(a, b, truth)}


def write_large_page(run: Run, path: Path) -> None:
    """The run's photos over and over, each with a picture of its own as far as the report allows."""
    repeated = tuple(map(dataclasses.replace, itertools.islice(itertools.cycle(run.observations), MANY)))
    started = time.perf_counter()
    pvedge.write_report(Evaluation((dataclasses.replace(run, observations=repeated),)), path)
    click.echo(
        f"report of {MANY:,}: {path.stat().st_size / 1e6:.1f} MB in {time.perf_counter() - started:.1f} s"
    )


@click.command(help=__doc__)
@options.model
@click.argument("data", type=options.PATH)
@options.framing
@options.threads
@click.option("--rounds", default=5, show_default=True)
@click.option("--page", type=options.PATH, help="Also write a report of 10,000 photos here.")
def main(
    model: Path,
    data: Path,
    cropped: bool,
    region: Box | None,
    threads: int | None,
    rounds: int,
    page: Path | None,
) -> None:
    def evaluate() -> Evaluation:
        evaluation = pvedge.evaluate(model, data, cropped=cropped, region=region, threads=threads)
        evaluation.to_json()  # The figures are worked out when they are first read.
        return evaluation

    (run,) = evaluate().runs
    files = [each.sample.name for each in run.observations]

    def inspect() -> object:
        with pvedge.Inspector(model, threads=threads) as inspector:
            return list(inspector.inspect_many(files, cropped=cropped, region=region))

    times = medians_ms({"inspect": inspect, "evaluate": evaluate}, warmup=0, runs=rounds)
    for name, ms in times.items():
        click.echo(f"{name}, {len(files)} photos: {ms:.0f} ms, {ms / times['inspect']:.2f}x")
    for name, ms in medians_ms(bootstrap_jobs(), warmup=0, runs=21).items():
        click.echo(f"{name}, 10,000 rounds on 200 images: {ms:.1f} ms")
    if page:
        write_large_page(run, page)


if __name__ == "__main__":
    main()

"""A box plot of the timings, as SVG."""

import math
from bisect import bisect
from importlib.resources import files

import jinja2
import numpy as np

from pvedge._internal.files import StrPath, atomic_write
from pvedge.bench.results import Benchmark

_PLOT_PX = 560


def write_plot(benchmark: Benchmark, path: StrPath) -> None:
    """One row a timing, on a logarithmic axis: the quartiles as a box, a line out to p99, and the maximum."""
    percentiles = [
        np.percentile(each.latency.samples_ms, [0, 25, 50, 75, 99, 100]) for each in benchmark.timings
    ]
    ticks = _ticks(np.min(percentiles), np.max(percentiles))

    def place(ms: float) -> float:
        return round(_PLOT_PX * math.log(ms / ticks[0], ticks[-1] / ticks[0]), 1)

    labels = [
        f"{each.model}, {each.backend.name} {each.backend.precision}"
        + (f", batch {each.batch}" if each.batch > 1 else "")
        for each in benchmark.timings
    ]
    template = (files("pvedge.bench") / "plot.svg.jinja").read_text(encoding="utf-8")
    svg = jinja2.Template(template, autoescape=True).render(
        rows=list(zip(labels, percentiles, strict=True)),
        left=7 * max(map(len, labels)) + 24,
        width=_PLOT_PX,
        ticks=ticks,
        place=place,
        machine=benchmark.machine,
    )
    with atomic_write(path) as file:
        file.write(svg.encode("utf-8", "backslashreplace"))


def _ticks(least: float, most: float) -> list[float]:
    """Round numbers that enclose both, and no more of them than there is room to label."""
    steps = (1, 2, 5) if most / least < 1000 else (1,)
    powers = range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 2)
    ticks = [step * 10.0**power for power in powers for step in steps]
    return ticks[bisect(ticks, least) - 1 : bisect(ticks, most) + 1]

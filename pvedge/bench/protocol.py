"""The timing loop: warm-up, interleaved timed passes, and their summary. No sample is dropped."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from pvedge._internal.progress import progress_bar
from pvedge.errors import PvedgeError

K = TypeVar("K")

WARMUP = 50
RUNS = 500
_TURN = 50
_MIN_TURNS = 4


@dataclass(frozen=True)
class TimingOptions:
    """How often to run, and on how many threads. The defaults are the paper's."""

    warmup: int = WARMUP
    runs: int = RUNS
    threads: int | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.runs < 1 or self.warmup < 0:
            raise PvedgeError("give at least 1 run, and 0 or more warm-up passes")

    def time(self, jobs: Mapping[K, Callable[[], object]]) -> tuple[dict[K, "Latency"], dict[K, str]]:
        """Run `time_interleaved`. With few runs the turns are shortened, so that jobs still alternate."""
        turn = min(_TURN, math.ceil(self.runs / _MIN_TURNS))
        return time_interleaved(jobs, warmup=self.warmup, runs=self.runs, turn=turn, progress=self.progress)


@dataclass(frozen=True)
class Latency:
    """The distribution of the timed passes, in milliseconds.

    Attributes:
        median_ms: The median.
        iqr_ms: The interquartile range.
        p95_ms: The 95th percentile.
        p99_ms: The 99th percentile.
        max_ms: The slowest pass.
        samples_ms: Every timed pass, in order.
    """

    median_ms: float
    iqr_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    samples_ms: tuple[float, ...] = field(repr=False)

    @classmethod
    def of(cls, samples_ms: Sequence[float]) -> "Latency":
        """Summarise every one of `samples_ms`."""
        q1, median, q3, p95, p99, top = np.percentile(samples_ms, [25, 50, 75, 95, 99, 100]).tolist()
        return cls(median, q3 - q1, p95, p99, top, tuple(samples_ms))


def time_interleaved(
    jobs: Mapping[K, Callable[[], object]],
    *,
    warmup: int = WARMUP,
    runs: int = RUNS,
    turn: int = _TURN,
    progress: bool = False,
) -> tuple[dict[K, Latency], dict[K, str]]:
    """Time each job, `turn` passes at a time in rotation, so that a drifting machine slows them all alike.

    A job must return only when its device has finished. Gives the latencies, and why any job failed.
    """
    samples: dict[K, list[float]] = {name: [] for name in jobs}
    failures: dict[K, str] = {}
    total = warmup + runs
    with progress_bar("Timing", total * len(jobs), show=progress) as advance:
        for done in range(0, total, turn):
            for name in list(samples):
                try:
                    for _ in range(min(turn, total - done)):
                        started = time.perf_counter()
                        jobs[name]()
                        samples[name].append((time.perf_counter() - started) * 1000)
                        advance()
                except PvedgeError as error:
                    failures[name] = str(error)
                    del samples[name]
    return {name: Latency.of(times[warmup:]) for name, times in samples.items()}, failures

"""End-to-end latency from a file to its verdict: back to back, or at a fixed arrival rate."""

import itertools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pvedge._internal.parallel import usable_cores
from pvedge._internal.progress import track
from pvedge.bench.protocol import Latency, TimingOptions
from pvedge.bench.results import Timing
from pvedge.errors import PvedgeError
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model


@dataclass(frozen=True)
class FixedRate:
    """Photos arrive `rate_hz` times a second, and each verdict is due within `deadline_ms`."""

    rate_hz: float
    deadline_ms: float

    def __post_init__(self) -> None:
        if not (0 < self.rate_hz < np.inf and 0 < self.deadline_ms < np.inf):
            raise PvedgeError("the rate and the deadline must be finite and above 0")


class _InspectionLoop:
    """Each call inspects the next photo, records its stage times, and returns the time it finished."""

    def __init__(self, inspector: Inspector, photos: Sequence[Path], options: PhotoOptions) -> None:
        self.inspector, self._photos, self._options = inspector, itertools.cycle(photos), options
        self._passes: list[tuple[dict[str, float], bool]] = []

    def __call__(self) -> float:
        result = self.inspector.inspect_with(next(self._photos), self._options)
        self._passes.append((result.stages_ms, result.verdict == "retake"))
        return time.perf_counter()

    def metrics(self, runs: int) -> dict[str, float]:
        """Each stage's median time, and the number of retakes, since an unreadable photo is quick."""
        stages, retakes = zip(*self._passes[-runs:], strict=True)
        medians = {f"{stage}_ms": float(np.median([each[stage] for each in stages])) for stage in stages[0]}
        return medians | {"retakes": sum(retakes)}


def time_photos(
    model: Model,
    backends: Sequence[str],
    photos: Sequence[Path],
    options: PhotoOptions,
    rate: FixedRate | None,
    protocol: TimingOptions,
) -> tuple[list[Timing], dict[str, str]]:
    """The timings, and why any backend did not run."""
    jobs, latencies, failures, threads = {}, {}, {}, protocol.threads or usable_cores()
    with ExitStack() as stack:
        for name in backends:
            try:
                job = _InspectionLoop(
                    stack.enter_context(Inspector(model, name, threads=protocol.threads)), photos, options
                )
                if rate:
                    latencies[name] = _time_at_fixed_rate(job, rate, threads, protocol)
                jobs[name] = job
            except PvedgeError as error:
                failures[name] = str(error)
        if not rate:
            latencies, failed = protocol.time(jobs)
            failures |= failed
    timings = []
    for name, latency in latencies.items():
        metrics = jobs[name].metrics(protocol.runs)
        if rate:
            metrics |= vars(rate) | {"misses": sum(ms > rate.deadline_ms for ms in latency.samples_ms)}
        timings.append(
            Timing("", jobs[name].inspector.backend, threads, protocol.warmup, latency, metrics=metrics)
        )
    return timings, failures


def _time_at_fixed_rate(
    job: _InspectionLoop, rate: FixedRate, workers: int, protocol: TimingOptions
) -> Latency:
    """Time each photo from its scheduled arrival, so that queueing counts."""
    for _ in range(protocol.warmup):
        job()
    pool, futures = ThreadPoolExecutor(workers), []
    due = time.perf_counter() + np.arange(protocol.runs) / rate.rate_hz
    try:
        for moment in track(due.tolist(), "Feeding", protocol.runs, show=protocol.progress):
            time.sleep(max(moment - time.perf_counter(), 0))
            futures.append(pool.submit(job))
        return Latency.of((([future.result() for future in futures] - due) * 1000).tolist())
    finally:
        pool.shutdown(cancel_futures=True)

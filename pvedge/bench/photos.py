"""Timing the whole way from a file to its verdict: as fast as it goes, or fed at a fixed rate."""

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
from pvedge.bench.protocol import Latency, Protocol
from pvedge.bench.timing import Timing
from pvedge.errors import PvedgeError
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model


@dataclass(frozen=True)
class Feed:
    """A line that brings a photo `rate_hz` times a second, and needs each answer within `deadline_ms`."""

    rate_hz: float
    deadline_ms: float

    def __post_init__(self) -> None:
        if not (0 < self.rate_hz < np.inf and 0 < self.deadline_ms < np.inf):
            raise PvedgeError("the rate and the deadline must be finite and above 0")


class _Job:
    """Inspects the photos in rotation, and keeps what each pass took."""

    def __init__(self, inspector: Inspector, photos: Sequence[Path], options: PhotoOptions) -> None:
        self.inspector, self._photos, self._options = inspector, itertools.cycle(photos), options
        self._passes: list[tuple[dict[str, float], bool]] = []

    def __call__(self) -> float:
        result = self.inspector.inspect_with(next(self._photos), self._options)
        self._passes.append((result.stages_ms, result.verdict == "retake"))
        return time.perf_counter()

    def facts(self, runs: int) -> dict[str, float]:
        """Each stage's median. Retakes are counted, because an unreadable photo is quick."""
        stages, retakes = zip(*self._passes[-runs:], strict=True)
        medians = {f"{stage}_ms": float(np.median([each[stage] for each in stages])) for stage in stages[0]}
        return medians | {"retakes": sum(retakes)}


def time_photos(
    model: Model,
    backends: Sequence[str],
    photos: Sequence[Path],
    options: PhotoOptions,
    feed: Feed | None,
    protocol: Protocol,
) -> tuple[list[Timing], dict[str, str]]:
    """The timings, and why any backend did not run."""
    jobs, latencies, failures, threads = {}, {}, {}, protocol.threads or usable_cores()
    with ExitStack() as stack:
        for name in backends:
            try:
                job = _Job(
                    stack.enter_context(Inspector(model, name, threads=protocol.threads)), photos, options
                )
                if feed:
                    latencies[name] = _fed(job, feed, threads, protocol)
                jobs[name] = job
            except PvedgeError as error:
                failures[name] = str(error)
        if not feed:
            latencies, failed = protocol.time(jobs)
            failures |= failed
    timings = []
    for name, latency in latencies.items():
        facts = jobs[name].facts(protocol.runs)
        if feed:
            facts |= vars(feed) | {"misses": sum(ms > feed.deadline_ms for ms in latency.samples_ms)}
        timings.append(
            Timing("", jobs[name].inspector.backend, threads, protocol.warmup, latency, facts=facts)
        )
    return timings, failures


def _fed(job: _Job, feed: Feed, workers: int, protocol: Protocol) -> Latency:
    """Each photo is timed from when it was due, so that waiting behind earlier ones counts."""
    for _ in range(protocol.warmup):
        job()
    pool, answers = ThreadPoolExecutor(workers), []
    due = time.perf_counter() + np.arange(protocol.runs) / feed.rate_hz
    try:
        for moment in track(due.tolist(), "Feeding", protocol.runs, show=protocol.progress):
            time.sleep(max(moment - time.perf_counter(), 0))
            answers.append(pool.submit(job))
        return Latency.of((([answer.result() for answer in answers] - due) * 1000).tolist())
    finally:
        pool.shutdown(cancel_futures=True)

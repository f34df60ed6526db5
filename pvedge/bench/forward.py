"""Timing a model's forward pass on each backend."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from pvedge.backends import BACKENDS, BackendInfo, needs_weights, obstacle, open_backend
from pvedge.bench.protocol import RUNS, WARMUP, Latency, time_interleaved
from pvedge.errors import PvedgeError
from pvedge.files import StrPath
from pvedge.modelfile import load_model
from pvedge.parallel import usable_cores


@dataclass(frozen=True)
class Timing:
    """One backend's latency for one crop: uint8 pixels in host memory to scores in host memory."""

    model: str
    backend: BackendInfo
    threads: int
    warmup: int
    latency: Latency

    @property
    def fps(self) -> float:
        """Crops a second, at the median."""
        return 1000 / self.latency.median_ms

    def to_json(self) -> dict[str, Any]:
        """The timing as `--json` prints it."""
        backend, latency = asdict(self.backend), asdict(self.latency)
        runs = len(latency.pop("samples_ms"))
        protocol = {"threads": self.threads, "warmup": self.warmup, "runs": runs}
        return {
            "model": self.model,
            "backend": backend.pop("name"),
            **backend,
            **protocol,
            **latency,
            "fps": self.fps,
        }


@dataclass(frozen=True)
class Benchmark:
    """The timings of the backends that ran, and the reason for each that did not."""

    timings: tuple[Timing, ...]
    failures: dict[str, str]


def benchmark(
    model: StrPath,
    backends: Sequence[str] = (),
    *,
    warmup: int = WARMUP,
    runs: int = RUNS,
    threads: int | None = None,
    progress: bool = False,
) -> Benchmark:
    """Time `model` by the paper's protocol. By default, on each backend here that runs its graph.

    One backend's failure does not lose the others' results.
    """
    names = backends or [name for name in BACKENDS if not needs_weights(name) and obstacle(name) is None]
    loaded = load_model(model, weights=any(map(needs_weights, names)))
    crop = loaded.self_test.crops[:1]
    opened, refused = {}, {}
    with ExitStack() as stack:
        for name in dict.fromkeys(names):
            try:
                opened[name] = stack.enter_context(closing(open_backend(loaded, name, threads=threads)))
            except PvedgeError as error:
                refused[name] = str(error)
        jobs = {name: partial(backend.run, crop) for name, backend in opened.items()}
        latencies, failed = time_interleaved(jobs, warmup=warmup, runs=runs, progress=progress)
    timings = tuple(
        Timing(os.fspath(model), opened[name].info, threads or usable_cores(), warmup, latency)
        for name, latency in latencies.items()
    )
    return Benchmark(timings, refused | failed)

"""What a benchmark gives back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from pvedge.backends import BackendInfo
from pvedge.bench.machine import Machine
from pvedge.bench.protocol import Latency


@dataclass(frozen=True)
class Timing:
    """One model's latency on one backend."""

    model: str
    backend: BackendInfo
    threads: int
    warmup: int
    latency: Latency
    batch: int = 1
    facts: Mapping[str, float | None] = field(default_factory=dict)
    """What else this kind of benchmark measures, such as `gflops`, `read_ms` or `misses`."""

    @property
    def fps(self) -> float:
        """Crops or photos a second, at the median."""
        return self.batch * 1000 / self.latency.median_ms

    def to_json(self) -> dict[str, Any]:
        """The timing as one flat row."""
        backend, latency = asdict(self.backend), asdict(self.latency)
        runs = len(latency.pop("samples_ms"))
        what = {"model": self.model, "backend": backend.pop("name"), **backend}
        how = {"threads": self.threads, "batch": self.batch, "warmup": self.warmup, "runs": runs}
        return {**what, **how, **latency, "fps": self.fps, **self.facts}


@dataclass(frozen=True)
class Benchmark:
    """The timings, and the machine as it was when they ended."""

    timings: tuple[Timing, ...]
    machine: Machine
    failures: dict[str, str]
    """By backend: those that were asked for, or were present, and did not run."""
    skipped: dict[str, str]
    """By backend: the others, with the reason."""

    def rows(self) -> list[dict[str, Any]]:
        """What `--json` and `--csv` write."""
        return [timing.to_json() | asdict(self.machine) for timing in self.timings]

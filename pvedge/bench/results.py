"""The results of `pvedge.benchmark`: the timings, and the machine that they were taken on."""

import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pvedge._internal.parallel import usable_cores
from pvedge.backends import BackendInfo
from pvedge.bench.protocol import Latency
from pvedge.model import library_versions


@dataclass(frozen=True)
class Machine:
    """The machine that a benchmark ran on.

    Attributes:
        cpu: The CPU's model name.
        cores: The cores that this process may use.
        system: The operating system and architecture.
        python: Python's version.
        pvedge: pvedge's version.
        board: A Jetson's model name; None elsewhere.
        power_mode: A Jetson's nvpmodel mode; None elsewhere.
        temperature_c: A Jetson's hottest thermal zone; None elsewhere.
    """

    cpu: str
    cores: int
    system: str
    python: str
    pvedge: str
    board: str | None
    power_mode: str | None
    temperature_c: float | None

    @classmethod
    def here(cls, root: Path = Path("/")) -> "Machine":
        """This machine, read from the system's files under `root`."""
        board = _find(r"(NVIDIA[^\0]*)", root / "proc/device-tree/model")
        zones = root.glob("sys/class/thermal/thermal_zone*/temp") if board else ()
        temperatures = [int(text) / 1000 for zone in zones if (text := _find(r"^(\d+)", zone))]
        return cls(
            cpu=_find(r"^model name\s*: (.*)", root / "proc/cpuinfo")
            or platform.processor()
            or platform.machine(),
            cores=usable_cores(),
            system=f"{platform.system()} {platform.machine()}",
            python=platform.python_version(),
            pvedge=library_versions()["pvedge"],
            board=board,
            power_mode=_power_mode(root) if board else None,
            temperature_c=max(temperatures, default=None),
        )

    def __str__(self) -> str:
        heat = self.temperature_c and f"{self.temperature_c:.0f} C"
        parts = (self.board, self.power_mode, heat, f"{self.cores} x {self.cpu}", self.system)
        return ", ".join(map(str, filter(None, parts)))


def _power_mode(root: Path) -> str | None:
    number = _find(r"pmode:0*(\d+)", root / "var/lib/nvpmodel/status")
    return number and (_find(rf"^< POWER_MODEL ID={number} NAME=(\S+)", root / "etc/nvpmodel.conf") or number)


def _find(pattern: str, path: Path) -> str | None:
    with suppress(OSError, TypeError):  # A thermal zone that is powered down gives no bytes at all.
        if found := re.search(pattern, path.read_text(errors="replace"), re.MULTILINE):
            return found[1].strip()
    return None


@dataclass(frozen=True)
class Timing:
    """One model's latency on one backend, at one batch size.

    Attributes:
        model: The model's path, or the architecture's name.
        backend: The backend's `name`, `device`, `precision` and `version`.
        threads: The CPU threads used.
        warmup: The number of untimed passes.
        latency: The median, percentiles and samples of the timed passes.
        batch: Crops in each pass.
        metrics: Other figures, which depend on the mode, such as `gflops`, `read_ms` or `misses`.
    """

    model: str
    backend: BackendInfo
    threads: int
    warmup: int
    latency: Latency
    batch: int = 1
    metrics: Mapping[str, float | None] = field(default_factory=dict)

    @property
    def fps(self) -> float:
        """Crops or photos per second, at the median latency."""
        return self.batch * 1000 / self.latency.median_ms

    def to_json(self) -> dict[str, Any]:
        """Convert the timing to plain values.

        Returns:
            One flat row, with the `metrics` and without the samples.

        Example:
            >>> result.timings[0].to_json()["p99_ms"]
        """
        backend, latency = asdict(self.backend), asdict(self.latency)
        runs = len(latency.pop("samples_ms"))
        what = {"model": self.model, "backend": backend.pop("name"), **backend}
        how = {"threads": self.threads, "batch": self.batch, "warmup": self.warmup, "runs": runs}
        return {**what, **how, **latency, "fps": self.fps, **self.metrics}


@dataclass(frozen=True)
class Benchmark:
    """What `benchmark` measured.

    Attributes:
        timings: One for each model, backend and batch size.
        machine: The machine, as it was when the timing ended.
        failures: By backend, why one that was named or available failed to run.
        skipped: By backend, why one was not tried.
    """

    timings: tuple[Timing, ...]
    machine: Machine
    failures: dict[str, str]
    skipped: dict[str, str]

    def rows(self) -> list[dict[str, Any]]:
        """Convert the timings to a table.

        Returns:
            One row for each timing, with the machine's fields, as `pvedge bench --json` prints it.

        Example:
            >>> pandas.DataFrame(result.rows())
        """
        return [timing.to_json() | asdict(self.machine) for timing in self.timings]

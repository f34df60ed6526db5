"""What a timing was taken on."""

import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pvedge._internal.parallel import usable_cores
from pvedge.model import library_versions


@dataclass(frozen=True)
class Machine:
    """The last three are a Jetson's, whose speed depends on them; elsewhere they are None."""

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

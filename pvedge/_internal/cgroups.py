"""The CPU quotas that Linux's control groups, version 1 or 2, put on this process."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


@cache
def quotas(root: Path = Path("/")) -> tuple[int, ...]:
    """In whole cores: that of its own group, such as a container or a service, and of each group above."""
    found = []
    for folder, files in _groups(root):
        with suppress(OSError, ValueError):  # No such group here, or a quota of "max".
            quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
            if quota > 0:
                found.append(math.ceil(quota / period))
    return tuple(found)


def _groups(root: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    mount = root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            own = PurePosixPath(name.lstrip("/"))
            # A container may be told its name on the host, and yet see its own group at the top.
            for group in (own, *own.parents):
                if not controllers:
                    yield mount / group, ("cpu.max",)
                elif "cpu" in controllers.split(","):
                    yield mount / "cpu" / group, ("cpu.cfs_quota_us", "cpu.cfs_period_us")

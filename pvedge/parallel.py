"""How many cores pvedge may use, and ordered work across them."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pvedge.errors import PvedgeError

T = TypeVar("T")
R = TypeVar("R")


def usable_cores() -> int:
    """The cores this process may use: its affinity, capped by a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # No cgroup, or a quota of "max".
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def ordered_map(work: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on threads: results in order, with at most two items a worker taken ahead."""
    if workers is not None and workers < 1:
        raise PvedgeError(f"threads must be 1 or more, not {workers}")
    workers = workers or usable_cores()
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers, thread_name_prefix="pvedge")
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while pending and (len(pending) >= 2 * workers or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

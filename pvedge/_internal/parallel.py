"""How many cores pvedge may use, and ordered work across them."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pvedge.errors import PvedgeError

T = TypeVar("T")
R = TypeVar("R")

_core_limit: ContextVar[int | None] = ContextVar("core_limit", default=None)
_jobs: set[object] = set()


def usable_cores() -> int:
    """The cores this process may use: its affinity, capped by a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *quotas()])


def spare_cores() -> int:
    """The cores that the current job may use: one inside a worker thread, else its share of them all."""
    share = max(usable_cores() // max(len(_jobs), 1), 1)
    return min(_core_limit.get() or share, share)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Count the current job among those between which `spare_cores` divides the cores."""
    ticket = object()
    _jobs.add(ticket)
    try:
        yield
    finally:
        _jobs.discard(ticket)


@contextmanager
def core_limit(cores: int | None) -> Iterator[None]:
    """Keep `spare_cores` at or under `cores` in this thread."""
    token = _core_limit.set(min(filter(None, (cores, _core_limit.get())), default=None))
    try:
        yield
    finally:
        _core_limit.reset(token)


def parallel_map(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Parallel `map` over the `parts` of one job, on `spare_cores` threads."""
    workers = min(spare_cores(), len(parts))
    return list(ordered_map(work, parts, workers) if workers > 1 else map(work, parts))


def ordered_map(work: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on threads: results in order, prefetching at most two items per worker."""
    if workers is not None and workers < 1:
        raise PvedgeError(f"threads must be 1 or more, not {workers}")
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) == 1:  # A single item runs in this thread, and may use all the cores itself.
        with core_limit(workers):
            result = work(first[0])
        yield result
        return
    workers = workers or usable_cores()
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(
        workers, thread_name_prefix="pvedge", initializer=_core_limit.set, initargs=(1,)
    )
    try:
        for item in chain(first, rest):
            pending.append(pool.submit(work, item))
            while pending and (len(pending) >= 2 * workers or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def quotas(root: Path = Path("/")) -> tuple[int, ...]:
    """The CPU quotas, in whole cores, of this process's Linux cgroup (version 1 or 2) and those above it."""
    found = []
    for folder, files in _cgroups(root):
        with suppress(OSError, ValueError):  # No such group here, or a quota of "max".
            quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
            if quota > 0:
                found.append(math.ceil(quota / period))
    return tuple(found)


def _cgroups(root: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    mount = root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            own = PurePosixPath(name.lstrip("/"))
            # In a container the path may be the host's, while the group is mounted at the root.
            for group in (own, *own.parents):
                if not controllers:
                    yield mount / group, ("cpu.max",)
                elif "cpu" in controllers.split(","):
                    yield mount / "cpu" / group, ("cpu.cfs_quota_us", "cpu.cfs_period_us")

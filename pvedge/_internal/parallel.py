"""How many cores pvedge may use, and ordered work across them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

from pvedge._internal.cgroups import quotas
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
    """The cores over which the job at hand may spread: one inside a worker, else its share of them all."""
    share = max(usable_cores() // max(len(_jobs), 1), 1)
    return min(_core_limit.get() or share, share)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Count the job at hand among those between which `spare_cores` divides the cores."""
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


def spread(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """The results for the `parts` of one job, on the spare cores."""
    workers = min(spare_cores(), len(parts))
    return list(ordered_map(work, parts, workers) if workers > 1 else map(work, parts))


def ordered_map(work: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on threads: results in order, with at most two items a worker taken ahead."""
    if workers is not None and workers < 1:
        raise PvedgeError(f"threads must be 1 or more, not {workers}")
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) == 1:  # A job that is alone may spread over the cores itself.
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

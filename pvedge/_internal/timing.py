"""The time that a job spends in each of its stages."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_stages_ms: ContextVar[dict[str, float]] = ContextVar("stages_ms")


@contextmanager
def stage_times(*stages: str) -> Iterator[dict[str, float]]:
    """The milliseconds that this thread spends in each `timed` stage, until the block ends."""
    stages_ms = dict.fromkeys(stages, 0.0)
    token = _stages_ms.set(stages_ms)
    try:
        yield stages_ms
    finally:
        _stages_ms.reset(token)


def timed(stage: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Count a function's time towards `stage`. It may only be called inside `stage_times`."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            started = time.perf_counter()
            try:
                return function(*args, **kwargs)
            finally:
                _stages_ms.get()[stage] += (time.perf_counter() - started) * 1000

        return run

    return decorate

"""TensorRT reports a failure by returning None or False, and tells only its logger why."""

import logging
from collections import deque
from functools import cache
from typing import Any, TypeVar

from pvedge.errors import BackendError

T = TypeVar("T")

_log = logging.getLogger(__name__)
_errors: deque[str] = deque(maxlen=8)


@cache
def logger(trt: Any) -> Any:
    """The process's one logger: TensorRT keeps a bare pointer to the first that it is given."""

    class Logger(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                _errors.append(message)
            _log.debug("TensorRT: %s", message)

    return Logger()


def take_cause() -> str:
    """The first error that TensorRT has logged since this was last called, on one line."""
    first = next(iter(_errors.copy()), "it gave no reason")
    _errors.clear()
    return " ".join(first.split())


def required(result: T, action: str) -> T:
    """`result`, unless it is TensorRT's way of failing."""
    if result is None or result is False:
        raise BackendError(
            f"TensorRT cannot {action} ({take_cause()}): free some GPU memory, or use another backend"
        )
    return result

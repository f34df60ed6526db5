"""Sessions of one graph at several thread counts, so that concurrent runs do not oversubscribe the CPU."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from pvedge._internal.parallel import spare_cores, usable_cores

T = TypeVar("T")


class SessionPool(Generic[T]):
    """Gives each caller a session that fits its share of the cores.

    A CPU runtime fixes its thread count when it loads a graph, so `load(threads)` makes smaller sessions on
    demand. Each holds another copy of the weights, so only successive halves of `threads` are loaded.
    """

    def __init__(self, load: Callable[[int], T], threads: int) -> None:
        self._load, self._threads = load, threads
        self._loading = threading.Lock()
        self.largest = load(threads)
        self._loaded = {threads: self.largest}

    def current(self) -> T:
        """The session for this thread's share of the cores."""
        threads, spare = self._threads, spare_cores()
        while spare < min(threads, usable_cores()):
            threads //= 2
        if threads not in self._loaded:
            with self._loading:
                if threads not in self._loaded:
                    self._loaded[threads] = self._load(threads)
        return self._loaded[threads]

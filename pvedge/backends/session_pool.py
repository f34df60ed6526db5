"""One graph at several thread counts, so that runs side by side do not fight over the cores."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from pvedge._internal.parallel import spare_cores, usable_cores

T = TypeVar("T")


class Lanes(Generic[T]):
    """A CPU runtime fixes its thread count as it loads a graph, and its threads wait for each other.

    So a run whose caller has fewer cores takes a narrower copy, which `load(threads)` makes at first need.
    Counts are halved, because each copy holds the weights again.
    """

    def __init__(self, load: Callable[[int], T], threads: int) -> None:
        self._load, self._threads = load, threads
        self._loading = threading.Lock()
        self.widest = load(threads)
        self._loaded = {threads: self.widest}

    def current(self) -> T:
        """The copy for this thread's share of the cores."""
        threads, spare = self._threads, spare_cores()
        while spare < min(threads, usable_cores()):
            threads //= 2
        if threads not in self._loaded:
            with self._loading:
                if threads not in self._loaded:
                    self._loaded[threads] = self._load(threads)
        return self._loaded[threads]

"""Threads that tell how long their work has taken, and that a process can end without."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")


class Workers(Generic[T]):
    """Python joins a `ThreadPoolExecutor`'s threads at exit, so one that hangs would keep the process."""

    def __init__(self, count: int) -> None:
        self._tasks: SimpleQueue[tuple[Future[T], Callable[[], T]] | None] = SimpleQueue()
        self._started: list[float | None] = [None] * count
        self._threads = [
            threading.Thread(target=self._run, args=(number,), name=f"pvedge_{number}", daemon=True)
            for number in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, task: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._tasks.put((future, task))
        return future

    def longest_s(self) -> float:
        """How long the oldest of the running tasks has run."""
        now = time.monotonic()
        return now - min(filter(None, self._started), default=now)

    def close(self, give_up: Callable[[], bool]) -> bool:
        """Whether all threads ended before `give_up` said so."""
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            while thread.is_alive():
                if give_up():
                    return False
                thread.join(0.1)
        return True

    def _run(self, number: int) -> None:
        while self._run_next(number):
            pass

    def _run_next(self, number: int) -> bool:
        """A call of its own, so that an idle thread holds no picture."""
        if (entry := self._tasks.get()) is None:
            return False
        future, task = entry
        if future.set_running_or_notify_cancel():
            self._started[number] = time.monotonic()
            try:
                future.set_result(task())
            except BaseException as error:  # It is raised again where the result is asked for.
                future.set_exception(error)
            self._started[number] = None
        return True

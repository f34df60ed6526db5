"""A bounded queue that inspects parts in parallel, and delivers them in arrival order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from queue import SimpleQueue
from typing import Generic, TypeVar

from pvedge._internal.parallel import core_limit
from pvedge.errors import BackendError, PvedgeError
from pvedge.station.inspection import Inspection
from pvedge.station.parts import Part
from pvedge.station.records import Event, Record

T = TypeVar("T")

HANG_TIMEOUT_S = 60.0
"""An inspection that outlasts both this and the deadline counts as hung."""
HANG_TIMEOUT_WHEN_STOPPED_S = 10.0

_SLOTS_PER_WORKER = 16
_SLOTS_PER_WORKER_WHEN_LARGE = 3
_LARGE_BYTES = 64 << 20  # Above this total, the queue shrinks to the smaller number of slots.
_BATCH_WINDOW_S = 0.1
_IDLE_S = 1.0


class WorkerPool(Generic[T]):
    """Daemon threads that report their running time. A hung `ThreadPoolExecutor` would block exit."""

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
        """Join the threads. False if `give_up` returned True first."""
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
        """Run one task. A separate call, so that an idle thread keeps no reference to a picture."""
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


@dataclass(frozen=True, eq=False)
class InspectionJob:
    part: Part
    lot: str | None
    arrived: float
    deadline: float | None
    skipped: int
    work: "Future[Inspection | None]"
    record: "Future[Record]" = field(default_factory=Future)

    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline


class IncompleteFileError(Exception):
    """Raised from the future of a file that is still being written. It gets no record yet."""


class InspectionPipeline:
    """Inspects parts in parallel, and passes them to `deliver` in arrival order.

    `deliver` runs on one thread. It gets batches of jobs that are done or past their deadline, and an empty
    batch each idle second. If it raises, or an inspection hangs, the pipeline stops.
    """

    def __init__(
        self,
        inspect: Callable[[Part], Inspection | None],
        deliver: Callable[[Sequence[InspectionJob | Event]], None],
        workers: int,
        deadline_s: float | None,
    ) -> None:
        self.lot: str | None = None
        self.skipped = 0
        self.failure: BaseException | None = None
        self.stopping = False
        """Tells the sources to end. A `threading.Event` has a lock, which could deadlock a signal handler."""
        self.hung = False
        """Whether a worker was abandoned inside the backend."""
        self._hang_timeout_s = max(HANG_TIMEOUT_S, deadline_s or 0)
        self._inspect, self._deliver, self.deadline_s = inspect, deliver, deadline_s
        self._workers, self._slots = workers, _SLOTS_PER_WORKER * workers
        self._queue: deque[InspectionJob | Event] = deque()
        self._queued_bytes = self._unreported_skips = 0
        self._taken_at = 0.0
        self._delivering = self._closed = False
        self._changed = threading.Condition()
        self._pool = WorkerPool[Inspection | None](workers)
        self._thread = threading.Thread(target=self._run, name="pvedge-recorder", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def put(self, part: Part, arrived: float | None = None) -> "Future[Record]":
        """Queue a part, blocking while the queue is full. Without `arrived`, its deadline starts then."""
        # For a backlog or a video, keep the queue short so that waiting does not use up the deadline.
        slots = self._workers if self.deadline_s and arrived is None else self._slots
        with self._changed:
            if threading.current_thread() is not self._thread:  # A callback would wait for itself.
                self._changed.wait_for(lambda: self._has_room(slots))
            return self._add(part, arrived or time.monotonic())

    def offer(self, make_part: Callable[[], Part]) -> "Future[Record] | None":
        """Queue a live frame without blocking. If the workers are busy it is skipped, and counted."""
        with self._changed:
            if self._has_room(self._workers * (1 if self.deadline_s else 2)):
                arrived = time.monotonic()
                return self._add(make_part(), arrived)
            self.skipped += 1
            self._unreported_skips += 1
            return None

    def report(self, event: Event) -> None:
        with self._changed:
            if not self._closed:
                self._queue.append(event)
                self._changed.notify_all()

    def stop(self) -> None:
        """Tell the sources to end, and shorten the hang timeout so that shutdown is prompt."""
        self.stopping, self._hang_timeout_s = True, min(self._hang_timeout_s, HANG_TIMEOUT_WHEN_STOPPED_S)

    def drain(self) -> None:
        """Block until everything queued has been delivered."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._queue or self._delivering))
        if self.failure:
            raise self.failure

    def close(self) -> None:
        """Deliver what is in the queue, and end the threads."""
        self.stopping = True
        with self._changed:
            self.report(Event("stopped", "stopped", skipped=self._unreported_skips))
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        if not self._pool.close(give_up=self._hangs):
            self.hung, self.failure = True, self.failure or self._hang_error()

    def _hangs(self) -> bool:
        return self._pool.longest_s() > self._hang_timeout_s

    def _hang_error(self) -> BackendError:
        return BackendError(
            f"an inspection has hung for {self._hang_timeout_s:g} s: "
            "check the device, and start the station again"
        )

    def _has_room(self, slots: int) -> bool:
        if self._queued_bytes > _LARGE_BYTES:
            slots = min(slots, _SLOTS_PER_WORKER_WHEN_LARGE * self._workers)
        return len(self._queue) < slots or self._closed

    def _add(self, part: Part, arrived: float) -> "Future[Record]":
        if self._closed:
            raise self.failure or PvedgeError("this Station is closed: open a new one")
        deadline = arrived + self.deadline_s if self.deadline_s else None
        # The pool holds a cancelled task until a worker is free; clearing this frees its frame.
        held = [part]
        work = self._pool.submit(partial(self._work, held))
        job = InspectionJob(part, self.lot, arrived, deadline, self._unreported_skips, work)
        job.record.set_running_or_notify_cancel()
        self._unreported_skips = 0
        self._queue.append(job)
        self._queued_bytes += part.size_bytes
        if len(self._queue) == 1:
            self._changed.notify_all()
        work.add_done_callback(lambda _: self._finished(held))
        return job.record

    def _work(self, held: list[Part]) -> Inspection | None:
        with self._changed:
            alone = len(self._queue) <= 1
        with core_limit(None if alone else 1):  # A lone part may use every core.
            return self._inspect(held[0])

    def _finished(self, held: list[Part]) -> None:
        held.clear()
        with self._changed:
            if self._due():
                self._changed.notify_all()

    def _run(self) -> None:
        batch: list[InspectionJob | Event] = []
        try:
            while (taken := self._take()) is not None:
                batch = taken
                self._deliver(batch)
                if self._hangs():
                    hang = self._hang_error()
                    batch = self._give_up(hang)
                    self._deliver(batch)
                    raise hang
        except BaseException as error:  # It is raised again in the threads that use the station.
            self._fail(error, batch)

    def _give_up(self, error: BackendError) -> list[InspectionJob | Event]:
        """After a hang, the jobs that still need a record. Files not begun wait for the next start."""
        with self._changed:
            self.failure, self._closed, self._delivering = error, True, True
            owed, left = deque[InspectionJob | Event](), deque[InspectionJob | Event]()
            for entry in reversed(self._queue):  # Cancel from the back, to leave no gap in a video.
                is_left = isinstance(entry, InspectionJob) and entry.part.index_entry and entry.work.cancel()
                (left if is_left else owed).appendleft(entry)
            self._queue = left
        return [*owed, Event("warning", str(error))]

    def _take(self) -> list[InspectionJob | Event] | None:
        """The next batch: empty after an idle spell, and None once the pipeline is closed and drained."""
        until = time.monotonic() + _IDLE_S
        with self._changed:
            self._delivering = False
            if not self._queue:
                self._changed.notify_all()
            while not (count := self._due()) and time.monotonic() < until:
                if self._closed and not self._queue:
                    return None
                self._changed.wait(min(self._wait_s(), until - time.monotonic()))
            batch = [self._queue.popleft() for _ in range(count)]
            self._queued_bytes -= sum(
                each.part.size_bytes for each in batch if isinstance(each, InspectionJob)
            )
            self._delivering, self._taken_at = bool(batch), time.monotonic()
            self._changed.notify_all()
        return batch

    def _due(self) -> int:
        """How many entries to deliver now. Under a backlog, wait briefly so that several share a commit."""
        ready = sum(1 for _ in takewhile(_is_ready, self._queue))
        busy = not self.deadline_s and len(self._queue) - ready > self._workers
        batching = 2 * ready < self._slots and time.monotonic() < self._taken_at + _BATCH_WINDOW_S
        return 0 if busy and batching else ready

    def _wait_s(self) -> float:
        head = self._queue[0] if self._queue else None
        if not isinstance(head, InspectionJob):
            return _BATCH_WINDOW_S if head else _IDLE_S
        return head.deadline - time.monotonic() if head.deadline else _BATCH_WINDOW_S

    def _fail(self, error: BaseException, batch: list[InspectionJob | Event]) -> None:
        with self._changed:
            self.failure, self._closed, self._delivering = error, True, False
            unresolved = [*batch, *self._queue]
            self._queue.clear()
            self._changed.notify_all()
        self.stopping = True
        for job in unresolved:
            if isinstance(job, InspectionJob) and not job.record.done():
                job.work.cancel()
                job.record.set_exception(error)


def _is_ready(entry: InspectionJob | Event) -> bool:
    return isinstance(entry, Event) or entry.work.done() or entry.is_late()

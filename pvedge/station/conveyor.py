"""A bounded queue that inspects parts side by side, and hands them on in the order they came."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from pvedge._internal.parallel import core_limit
from pvedge.errors import BackendError, PvedgeError
from pvedge.station.judge import Finding
from pvedge.station.parts import Part
from pvedge.station.records import Event, Record
from pvedge.station.workers import Workers

HUNG_S = 60.0
"""An inspection that takes longer than this, and than the deadline, is taken to hang."""
HUNG_WHEN_STOPPED_S = 10.0

_PLACES_A_WORKER = 16
_PLACES_A_WORKER_WHEN_LARGE = 3
_LARGE_BYTES = 64 << 20  # Of all that is in the queue.
_GATHERING_S = 0.1
_IDLE_S = 1.0


@dataclass(frozen=True, eq=False)
class Job:
    part: Part
    lot: str | None
    arrived: float
    deadline: float | None
    skipped: int
    work: "Future[Finding | None]"
    answer: "Future[Record]" = field(default_factory=Future)

    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline


class WithdrawnError(Exception):
    """The answer to a file that turned out to be unfinished."""


class Conveyor:
    """`deliver` runs on one thread: for each job once it is done or late, and each idle second with none.

    If it raises, or an inspection hangs, all stops.
    """

    def __init__(
        self,
        judge: Callable[[Part], Finding | None],
        deliver: Callable[[Sequence[Job | Event]], None],
        workers: int,
        deadline_s: float | None,
    ) -> None:
        self.lot: str | None = None
        self.skipped = 0
        self.failure: BaseException | None = None
        self.stopping = False
        """Tells the sources to end. An `Event` has a lock, which a signal handler could find taken."""
        self.hung = False
        """Whether a thread is still inside the backend, and has been given up."""
        self._hung_s = max(HUNG_S, deadline_s or 0)
        self._judge, self._deliver, self.deadline_s = judge, deliver, deadline_s
        self._workers, self._places = workers, _PLACES_A_WORKER * workers
        self._queue: deque[Job | Event] = deque()
        self._queued_bytes = self._unreported_skips = 0
        self._taken_at = 0.0
        self._delivering = self._closed = False
        self._changed = threading.Condition()
        self._pool = Workers[Finding | None](workers)
        self._thread = threading.Thread(target=self._run, name="pvedge-recorder", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def put(self, part: Part, arrived: float | None = None) -> "Future[Record]":
        """Waits for a place. The time of a part that has no moment of arrival starts when it gets one."""
        # Where the station sets the pace, standing in the queue must not use up a part's time.
        places = self._workers if self.deadline_s and arrived is None else self._places
        with self._changed:
            if threading.current_thread() is not self._thread:  # A callback would wait for itself.
                self._changed.wait_for(lambda: self._has_room(places))
            return self._add(part, arrived or time.monotonic())

    def offer(self, make_part: Callable[[], Part]) -> "Future[Record] | None":
        """For a live frame, which would go stale in a long queue: it is skipped, and counted."""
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
        """Tell the sources to end. Someone is waiting now, so a hung inspection is given up sooner."""
        self.stopping, self._hung_s = True, min(self._hung_s, HUNG_WHEN_STOPPED_S)

    def drain(self) -> None:
        """Return when all that was put has been announced."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._queue or self._delivering))
        if self.failure:
            raise self.failure

    def close(self) -> None:
        """Answer what is in the queue, and end the threads."""
        self.stopping = True
        with self._changed:
            self.report(Event("stopped", "stopped", skipped=self._unreported_skips))
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        if not self._pool.close(give_up=self._hangs):
            self.hung, self.failure = True, self.failure or self._hang_error()

    def _hangs(self) -> bool:
        return self._pool.longest_s() > self._hung_s

    def _hang_error(self) -> BackendError:
        return BackendError(
            f"an inspection has hung for {self._hung_s:g} s: check the device, and start the station again"
        )

    def _has_room(self, places: int) -> bool:
        if self._queued_bytes > _LARGE_BYTES:
            places = min(places, _PLACES_A_WORKER_WHEN_LARGE * self._workers)
        return len(self._queue) < places or self._closed

    def _add(self, part: Part, arrived: float) -> "Future[Record]":
        if self._closed:
            raise self.failure or PvedgeError("this Station is closed: open a new one")
        deadline = arrived + self.deadline_s if self.deadline_s else None
        # The pool keeps a cancelled task until a worker is free. Behind a hung one, frames would pile up.
        held = [part]
        work = self._pool.submit(partial(self._work, held))
        job = Job(part, self.lot, arrived, deadline, self._unreported_skips, work)
        job.answer.set_running_or_notify_cancel()
        self._unreported_skips = 0
        self._queue.append(job)
        self._queued_bytes += part.size_bytes
        if len(self._queue) == 1:
            self._changed.notify_all()
        work.add_done_callback(lambda _: self._finished(held))
        return job.answer

    def _work(self, held: list[Part]) -> Finding | None:
        with self._changed:
            alone = len(self._queue) <= 1
        with core_limit(None if alone else 1):  # A part with no company may have every core.
            return self._judge(held[0])

    def _finished(self, held: list[Part]) -> None:
        held.clear()
        with self._changed:
            if self._due():
                self._changed.notify_all()

    def _run(self) -> None:
        batch: list[Job | Event] = []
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

    def _give_up(self, error: BackendError) -> list[Job | Event]:
        """What is owed a record. Files that no worker has begun are left for the next start."""
        with self._changed:
            self.failure, self._closed, self._delivering = error, True, True
            owed, left = deque[Job | Event](), deque[Job | Event]()
            for entry in reversed(self._queue):  # Workers take from the front: a video must have no gap.
                is_left = isinstance(entry, Job) and entry.part.mark and entry.work.cancel()
                (left if is_left else owed).appendleft(entry)
            self._queue = left
        return [*owed, Event("warning", str(error))]

    def _take(self) -> list[Job | Event] | None:
        """Empty if nothing comes due for a while. None once the conveyor is closed and has run out."""
        until = time.monotonic() + _IDLE_S
        with self._changed:
            self._delivering = False
            if not self._queue:
                self._changed.notify_all()
            while not (count := self._due()) and time.monotonic() < until:
                if self._closed and not self._queue:
                    return None
                self._changed.wait(min(self._patience_s(), until - time.monotonic()))
            batch = [self._queue.popleft() for _ in range(count)]
            self._queued_bytes -= sum(each.part.size_bytes for each in batch if isinstance(each, Job))
            self._delivering, self._taken_at = bool(batch), time.monotonic()
            self._changed.notify_all()
        return batch

    def _due(self) -> int:
        """How many to deliver now. While parts queue anyway, several share a commit."""
        ready = sum(1 for _ in takewhile(_is_ready, self._queue))
        busy = not self.deadline_s and len(self._queue) - ready > self._workers
        gathering = 2 * ready < self._places and time.monotonic() < self._taken_at + _GATHERING_S
        return 0 if busy and gathering else ready

    def _patience_s(self) -> float:
        head = self._queue[0] if self._queue else None
        if not isinstance(head, Job):
            return _GATHERING_S if head else _IDLE_S
        return head.deadline - time.monotonic() if head.deadline else _GATHERING_S

    def _fail(self, error: BaseException, batch: list[Job | Event]) -> None:
        with self._changed:
            self.failure, self._closed, self._delivering = error, True, False
            unanswered = [*batch, *self._queue]
            self._queue.clear()
            self._changed.notify_all()
        self.stopping = True
        for job in unanswered:
            if isinstance(job, Job) and not job.answer.done():
                job.work.cancel()
                job.answer.set_exception(error)


def _is_ready(entry: Job | Event) -> bool:
    return isinstance(entry, Event) or entry.work.done() or entry.is_late()

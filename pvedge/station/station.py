"""`pvedge.Station`."""

import logging
import math
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from pvedge._internal.files import StrPath, check_output
from pvedge._internal.parallel import usable_cores
from pvedge.errors import PvedgeError
from pvedge.imaging import Box, Source
from pvedge.imaging.reading import source_name
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.station.broker import Broker
from pvedge.station.conveyor import Conveyor
from pvedge.station.database import claimed_log
from pvedge.station.drift import LEARNING_PARTS
from pvedge.station.judge import Judge
from pvedge.station.parts import Part, owned
from pvedge.station.pictures import Pictures, picture_folder
from pvedge.station.recorder import Recorder
from pvedge.station.records import Event, Record
from pvedge.station.sources import Feed, open_source
from pvedge.station.status import State, Status
from pvedge.station.writer import LogWriter

if TYPE_CHECKING:
    from pvedge.station.mqtt import Publisher

KEEP_MB = 1000.0
_LONGEST_DEADLINE_MS = 86_400_000

_log = logging.getLogger(__name__)


class Station:
    """Inspects parts on every core, and gives each exactly one record, in order. Threads may share it.

    >>> with Station("aspirin.pvedge", "line.db", deadline_ms=200) as station:  # doctest: +SKIP
    ...     station.submit(frame, part_id="A-17").result().verdict
    'normal'

    A record is committed to the log before anyone hears of it. `on_result` and `on_event` are called in
    order, on the station's own thread; with no `on_event`, events go to `logging`. The other keywords are the
    options of `pvedge watch`. If the log is lost or cannot be written, the backend hangs or a callback
    raises, the station stops, and `submit`, `watch` and `close` raise that error.
    """

    def __init__(
        self,
        model: StrPath,
        log: StrPath,
        *,
        on_result: Callable[[Record], object] | None = None,
        on_event: Callable[[Event], object] | None = None,
        deadline_ms: float | None = None,
        lot: str | None = None,
        name: str | None = None,
        mqtt: str | None = None,
        keep_mb: float = KEEP_MB,
        cropped: bool = False,
        region: Box | None = None,
        expect: int | None = None,
        bit_depth: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
    ) -> None:
        _check_amounts(deadline_ms, keep_mb)
        check_output(log, model)
        self.name = name or f"{socket.gethostname()}-{Path(log).stem}"
        self.log = Path(log).absolute()
        self.pictures = picture_folder(self.log)
        self._on_result, self._on_event = on_result, on_event or _log_event
        self._state: State = "running"
        self._closed = False
        self._publisher: Publisher | None = None
        self.hung = False
        """Whether `close` had to leave a thread inside the backend, which only the process's end frees."""
        options = PhotoOptions(cropped, region, bit_depth)
        broker = Broker.at(mqtt, self.name) if mqtt else None
        with ExitStack() as stack:
            self.inspector = Inspector(model, backend, threads=threads)
            stack.callback(self._close_inspector)
            self._judge = Judge(self.inspector, options, expect, keep_mb > 0)
            stack.enter_context(claimed_log(log))
            writer = stack.enter_context(closing(LogWriter(log)))
            pictures = Pictures(self.pictures, round(keep_mb * 1e6))
            self._recorder = Recorder(self.name, self._judge, writer, pictures, self._announce)
            outputs = stack.enter_context(ExitStack())  # They outlast the conveyor, to send its last rows.
            self._conveyor = Conveyor(
                self._judge,
                lambda batch: self._recorder.deliver(batch, self.lot),
                threads or usable_cores(),
                deadline_ms and deadline_ms / 1000,
            )
            stack.callback(self._close_conveyor)
            self.lot = lot
            if broker:
                outputs.callback(self._publish(broker).close)
            self._report_start()
            self._resources = stack.pop_all()

    @property
    def lot(self) -> str | None:
        """The lot of the parts that are submitted from now on. Set it at a changeover."""
        return self._conveyor.lot

    @lot.setter
    def lot(self, lot: str | None) -> None:
        self._conveyor.lot = None if lot is None else str(lot)

    def submit(self, source: Source, part_id: str | int | None = None) -> "Future[Record]":
        """Queue a path, bytes, a PIL image, an RGB array or a `Frame`. Its record is never skipped.

        The picture is copied, so a camera may reuse its buffer. While the queue is full this waits, and the
        part's deadline runs.
        """
        arrived = time.monotonic()
        return self._conveyor.put(self._part(source, part_id), arrived)

    def offer(self, source: Source) -> "Future[Record] | None":
        """As `submit`, for a frame of a stream. It never waits: None means skipped, and counted."""
        return self._conveyor.offer(lambda: self._part(source, None))

    def watch(self, source: StrPath | int, *, once: bool = False) -> None:
        """Inspect what comes from a folder, a video file, a camera or a stream's URL.

        Returns at a video's end, after `stop`, or with `once` when the source has no more. By then all that
        it took has been announced.
        """
        open_source(source)(Feed(self._conveyor, self.log, once))
        self._conveyor.drain()

    def stop(self) -> None:
        """Make `watch` return, for good. Safe in a callback, another thread or a signal handler."""
        self._conveyor.stop()

    def status(self) -> Status:
        """What the heartbeat sends."""
        conveyor, recorder = self._conveyor, self._recorder
        return Status(
            station=self.name,
            state="failed" if conveyor.failure else "stopped" if self._closed else self._state,
            lot=self.lot,
            model_digest=self.inspector.digest,
            counts=dict(recorder.counts),
            skipped=conveyor.skipped,
            waiting=conveyor.waiting,
            last_id=recorder.last_id,
            drift=recorder.drift.alarms,
        )

    def close(self) -> None:
        """Answer every part in the queue, and free everything. Raises if the station had failed."""
        self._closed = True
        self._resources.close()
        if self._conveyor.failure:
            raise self._conveyor.failure

    def __enter__(self) -> "Station":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_conveyor(self) -> None:
        self._conveyor.close()
        self.hung = self._conveyor.hung

    def _close_inspector(self) -> None:
        if not self.hung:  # Closing a backend waits for its runs, or frees what they use.
            self.inspector.close()

    def _part(self, source: Source, part_id: str | int | None) -> Part:
        content = owned(source, self._judge.options)
        return Part(source_name(source), content, None if part_id is None else str(part_id))

    def _publish(self, broker: Broker) -> "Publisher":
        from pvedge.station.mqtt import Publisher

        self._publisher = Publisher(broker, self.log, self.status, self._conveyor.report)
        return self._publisher

    def _report_start(self) -> None:
        inspector = self.inspector
        message = f"started with {inspector.name}, {inspector.backend.name} on {inspector.backend.device}"
        self._conveyor.report(Event("started", message))
        if self._recorder.drift.learning:
            lack = f"the model has no baseline for drift: the first {LEARNING_PARTS} normal parts become it"
            self._conveyor.report(Event("warning", lack))

    def _announce(self, news: Record | Event) -> None:
        if self._publisher:
            self._publisher.wake()
        if isinstance(news, Event):
            if news.kind in ("source_lost", "source_back"):
                self._state = "source_lost" if news.kind == "source_lost" else "running"
            self._on_event(news)
        elif self._on_result:
            self._on_result(news)


def _check_amounts(deadline_ms: float | None, keep_mb: float) -> None:
    if deadline_ms is not None and not 0 < deadline_ms <= _LONGEST_DEADLINE_MS:
        raise PvedgeError(f"{deadline_ms} is no deadline: give milliseconds above 0, and a day at most")
    if not 0 <= keep_mb < math.inf:
        raise PvedgeError(f"cannot keep {keep_mb} MB of pictures: give 0 or more")


def _log_event(event: Event) -> None:
    routine = event.kind in ("started", "stopped")
    _log.log(logging.INFO if routine else logging.WARNING, "%s", event.message)

"""`pvedge.Station`."""

import logging
import math
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path

from pvedge._internal.files import StrPath, check_output
from pvedge._internal.parallel import usable_cores
from pvedge.errors import PvedgeError
from pvedge.imaging import Box, Source
from pvedge.imaging.reading import source_name
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.station.database import locked_log
from pvedge.station.inspection import PartInspector
from pvedge.station.monitors import LEARNING_PARTS
from pvedge.station.parts import Part, snapshot
from pvedge.station.pictures import PictureStore, picture_folder
from pvedge.station.pipeline import InspectionPipeline
from pvedge.station.recorder import Recorder
from pvedge.station.records import Event, Record, State, StationStatus
from pvedge.station.sources import SourceContext, open_source
from pvedge.station.writer import LogWriter

KEEP_MB = 1000.0
_LONGEST_DEADLINE_MS = 86_400_000

_log = logging.getLogger(__name__)


class Station:
    """Inspects parts on every core, and gives each exactly one record, in order. Threads may share it.

    A record is committed to the log before it is announced. If the log is lost or cannot be written, the
    backend hangs or a callback raises, the station stops, and `submit`, `watch` and `close` raise that error.

    Args:
        model: The model file.
        log: The SQLite log, to create or continue.
        on_result: Called with each `Record`, in order, on the station's thread. It must not wait for a part.
        on_event: Called likewise with each `Event`. By default, events go to `logging`.
        deadline_ms: A part that has no verdict this long after its arrival is a `retake`.
        lot: The lot to record with each part.
        name: The station's name in records and MQTT topics. By default, the host's and the log's names.
        mqtt: A broker to publish to, as `mqtt[s]://HOST[:PORT][/TOPIC]`.
        keep_mb: Disk space for pictures of the parts that are not normal. 0 keeps none.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        expect: The number of tablets that each photo must hold.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        backend: What runs the model; `pvedge info` lists the choices.
        threads: CPU threads; by default every usable core.

    Attributes:
        name: The station's name.
        log: The log's absolute path.
        pictures: The folder of saved pictures.
        inspector: The `Inspector` that gives the verdicts.
        hung: Whether `close` had to abandon a thread inside the backend. Only exiting the process frees it.

    Raises:
        LogError: The log cannot be opened, is another program's file, or is in use by another station.
        PvedgeError: The model, the backend or an option is wrong.

    Example:
        >>> with pvedge.Station("aspirin.pvedge", "line.db", deadline_ms=200) as station:
        ...     print(station.submit(frame, part_id="A-17").result().verdict)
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
        area: Box | None = None,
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
        self._wake_publisher: Callable[[], None] | None = None
        self.hung = False
        options = PhotoOptions(cropped, region, bit_depth, area)
        broker = None
        if mqtt:
            from pvedge.station.mqtt import Broker, Publisher  # Only then is paho loaded.

            broker = Broker.parse(mqtt, self.name)
        with ExitStack() as stack:
            self.inspector = Inspector(model, backend, threads=threads)
            stack.callback(self._close_inspector)
            self._part_inspector = PartInspector(self.inspector, options, expect, keep_mb > 0)
            stack.enter_context(locked_log(log))
            writer = stack.enter_context(closing(LogWriter(log)))
            pictures = PictureStore(self.pictures, round(keep_mb * 1e6))
            self._recorder = Recorder(self.name, self._part_inspector, writer, pictures, self._announce)
            outputs = stack.enter_context(ExitStack())  # Closed after the pipeline, to send its last rows.
            self._pipeline = InspectionPipeline(
                self._part_inspector,
                lambda batch: self._recorder.deliver(batch, self.lot),
                threads or usable_cores(),
                deadline_ms and deadline_ms / 1000,
            )
            stack.callback(self._close_pipeline)
            self.lot = lot
            if broker:
                publisher = Publisher(broker, self.log, self.status, self._pipeline.report)
                self._wake_publisher = publisher.wake
                outputs.callback(publisher.close)
            self._report_start()
            self._resources = stack.pop_all()

    @property
    def lot(self) -> str | None:
        """The lot of the parts that are submitted from now on. Set it at a changeover."""
        return self._pipeline.lot

    @lot.setter
    def lot(self, lot: str | None) -> None:
        self._pipeline.lot = None if lot is None else str(lot)

    def submit(self, source: Source, part_id: str | int | None = None) -> "Future[Record]":
        """Queue one part. While the queue is full this blocks, and the part's deadline runs.

        Args:
            source: A path, bytes, a PIL image, an RGB array or a `Frame`. It is copied, so reuse its buffer.
            part_id: Your own name for the part, to record with it.

        Returns:
            A future of the part's `Record`. A photo that cannot be read gets a `retake`.

        Raises:
            PvedgeError: The station is closed, or has failed.

        Example:
            >>> record = station.submit("IMG_0042.heic", part_id=17).result()
        """
        arrived = time.monotonic()
        return self._pipeline.put(self._part(source, part_id), arrived)

    def offer(self, source: Source) -> "Future[Record] | None":
        """Queue a live frame, or skip it if the station is busy. This never blocks.

        Args:
            source: As for `submit`.

        Returns:
            A future of the frame's `Record`; None if it was skipped, which the next record counts.

        Raises:
            PvedgeError: The station is closed, or has failed.

        Example:
            >>> if future := station.offer(frame):
            ...     print(future.result().verdict)
        """
        return self._pipeline.offer(lambda: self._part(source, None))

    def watch(self, source: StrPath | int, *, once: bool = False) -> None:
        """Inspect all that comes from a source, until a video ends or `stop` is called.

        When it returns, every part that it took has been announced.

        Args:
            source: A folder, a video file, a camera's number or device, or a stream's URL.
            once: Also return when the source has no more, and do not wait for one that is lost.

        Raises:
            PvedgeError: The source is wrong, or with `once` is lost; or the station has failed.

        Example:
            >>> station.watch("/srv/camera", once=True)
        """
        open_source(source)(SourceContext(self._pipeline, self.log, once))
        self._pipeline.drain()

    def stop(self) -> None:
        """Make `watch` return, now and in later calls. Safe in a callback, a thread or a signal handler.

        Example:
            >>> signal.signal(signal.SIGTERM, lambda *_: station.stop())
        """
        self._pipeline.stop()

    def status(self) -> StationStatus:
        """Report the station's state and counts.

        Returns:
            What the MQTT heartbeat sends.

        Example:
            >>> print(station.status().counts["defective"])
        """
        pipeline, recorder = self._pipeline, self._recorder
        return StationStatus(
            station=self.name,
            state="failed" if pipeline.failure else "stopped" if self._closed else self._state,
            lot=self.lot,
            model_digest=self.inspector.digest,
            counts=dict(recorder.counts),
            skipped=pipeline.skipped,
            waiting=pipeline.waiting,
            last_id=recorder.last_id,
            drift=recorder.drift.alarms,
        )

    def close(self) -> None:
        """Finish the parts in the queue, and free the backend and the log. Leaving a `with` block calls this.

        Raises:
            PvedgeError: The station had failed. A callback's exception is raised as it was.

        Example:
            >>> station.close()
        """
        self._closed = True
        self._resources.close()
        if self._pipeline.failure:
            raise self._pipeline.failure

    def __enter__(self) -> "Station":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_pipeline(self) -> None:
        self._pipeline.close()
        self.hung = self._pipeline.hung

    def _close_inspector(self) -> None:
        if not self.hung:  # Closing a backend waits for its runs, or frees what they use.
            self.inspector.close()

    def _part(self, source: Source, part_id: str | int | None) -> Part:
        content = snapshot(source, self._part_inspector.options)
        return Part(source_name(source), content, None if part_id is None else str(part_id))

    def _report_start(self) -> None:
        inspector = self.inspector
        message = f"started with {inspector.name}, {inspector.backend.name} on {inspector.backend.device}"
        self._pipeline.report(Event("started", message))
        if self._recorder.drift.learning:
            lack = f"the model has no baseline for drift: the first {LEARNING_PARTS} normal parts become it"
            self._pipeline.report(Event("warning", lack))

    def _announce(self, item: Record | Event) -> None:
        if self._wake_publisher:
            self._wake_publisher()
        if isinstance(item, Event):
            if item.kind in ("source_lost", "source_back"):
                self._state = "source_lost" if item.kind == "source_lost" else "running"
            self._on_event(item)
        elif self._on_result:
            self._on_result(item)


def _check_amounts(deadline_ms: float | None, keep_mb: float) -> None:
    if deadline_ms is not None and not 0 < deadline_ms <= _LONGEST_DEADLINE_MS:
        raise PvedgeError(f"{deadline_ms} is no deadline: give milliseconds above 0, and a day at most")
    if not 0 <= keep_mb < math.inf:
        raise PvedgeError(f"cannot keep {keep_mb} MB of pictures: give 0 or more")


def _log_event(event: Event) -> None:
    routine = event.kind in ("started", "stopped")
    _log.log(logging.INFO if routine else logging.WARNING, "%s", event.message)

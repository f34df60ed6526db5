"""Commits inspections to the log, and only then announces them."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pvedge.errors import BackendError
from pvedge.results.decision import WORST_FIRST, Verdict
from pvedge.results.result import Result
from pvedge.station.inspection import Inspection, PartInspector
from pvedge.station.monitors import ClockMonitor, DriftMonitor, FrameSignature, tablets_digest
from pvedge.station.pictures import PictureStore
from pvedge.station.pipeline import IncompleteFileError, InspectionJob
from pvedge.station.records import Event, LoggedTablet, Record, timestamp
from pvedge.station.writer import LogWriter

MAX_FAILURES = 10
LATE = "no answer within the deadline: present the part again, or allow more time"
REPEATED = "the picture is the same as the one before: check that the camera is not frozen"
HUNG = "the backend hangs: present the part again once the station has restarted"


@dataclass(frozen=True)
class _Written:
    job: InspectionJob
    inspection: Inspection
    record: Record


class Recorder:
    """Runs on the pipeline's delivery thread. Other threads only read its counts."""

    def __init__(
        self,
        station: str,
        part_inspector: PartInspector,
        log: LogWriter,
        pictures: PictureStore,
        announce: Callable[[Record | Event], None],
    ) -> None:
        self.counts: Counter[Verdict] = Counter(dict.fromkeys(WORST_FIRST, 0))
        self.last_id = log.last_id()
        """Rows up to this one are final."""
        self._station, self._inspector, self._log = station, part_inspector, log
        self._pictures, self._announce = pictures, announce
        self._manifest, self._digest = part_inspector.inspector.manifest, part_inspector.inspector.digest
        self.drift = DriftMonitor(
            self._manifest.baseline or log.load_baseline(self._digest),
            lambda baseline: log.save_baseline(self._digest, baseline),
        )
        self._clock, self._last_picture = ClockMonitor(log.last_time()), log.last_picture()
        self._events: list[Event] = []
        self._failures = 0
        self._pictures_work = True

    def deliver(self, batch: Sequence[InspectionJob | Event], lot: str | None) -> None:
        """Write a batch in one commit, then announce it. An idle station delivers empty batches."""
        self._events += self._clock.observe()
        if not (batch or self._events):
            self._log.check()
            return
        last_picture = self._last_picture
        with self._log.committing():
            written: list[_Written | Event] = [*self._write_events(lot)]
            for entry in batch:
                if isinstance(entry, Event):
                    self._events.append(entry)
                elif row := self._write(entry):
                    written.append(row)
                written += self._write_events(lot)
            if self._last_picture != last_picture:
                self._log.save_last_picture(self._last_picture)
        for each in written:
            self._log.check()
            if isinstance(each, Event):
                self._announce(each)
            else:
                self._resolve(each)
        if self._failures >= MAX_FAILURES:
            raise BackendError(
                f"{self._failures} inspections in a row failed, as their records say: check the device, "
                "and start the station again"
            )

    def _write(self, job: InspectionJob) -> _Written | None:
        if job.work.cancel() or not job.work.done():
            retake = (
                self._inspector.retake("deadline", LATE)
                if job.is_late()
                else self._inspector.retake("fault", HUNG)
            )
            inspection: Inspection | None = Inspection(retake, job.part.sha256())
        else:
            inspection = job.work.result()
        if inspection is None:
            job.record.set_exception(IncompleteFileError())
            return None
        self._failures = self._failures + 1 if inspection.failed else 0
        inspection = self._unless_repeated(job, inspection)
        self._events += self.drift.observe(inspection.result.tablets)
        if job.is_late():
            inspection = self._as_late(job, inspection)
        return _Written(
            job, inspection, self._log.record(self._record(job, inspection), job.part.index_entry)
        )

    def _unless_repeated(self, job: InspectionJob, inspection: Inspection) -> Inspection:
        """Turn a repeat of the previous picture into a retake. Unreadable parts in between are ignored."""
        result, before = inspection.result, self._last_picture
        if result.cause == "unreadable":
            return inspection
        if result.cause in ("deadline", "fault"):
            self._last_picture = before._replace(sha256=inspection.sha256)
            return inspection
        self._last_picture = FrameSignature(inspection.sha256, tablets_digest(result.tablets))
        if not self._last_picture.repeats(before):
            return inspection
        # The tablets belong to the earlier part, so they are not recorded again.
        retake = replace(result, verdict="retake", cause="repeated_frame", reason=REPEATED, tablets=())
        return self._as_retake(job, inspection, retake)

    def _write_events(self, lot: str | None) -> list[Event]:
        events, self._events = self._events, []
        for event in events:
            self._log.event(event, lot)
        return events

    def _resolve(self, row: _Written) -> None:
        job, record = row.job, row.record
        # The disk, or a callback for the part before, may have used up the time that was left.
        if job.is_late() and record.verdict != "retake":
            late = self._record(job, self._as_late(job, row.inspection), record.picture)
            with self._log.committing():
                record = self._log.record(replace(late, id=record.id, time=record.time))
        self.counts[record.verdict] += 1
        self.last_id = record.id
        self._announce(record)
        job.record.set_result(record)

    def _as_late(self, job: InspectionJob, inspection: Inspection) -> Inspection:
        result = inspection.result
        reason = (
            LATE if result.reason in (None, LATE) else f"{LATE}; it was {result.verdict}: {result.reason}"
        )
        return self._as_retake(
            job, inspection, replace(result, verdict="retake", cause="deadline", reason=reason)
        )

    def _as_retake(self, job: InspectionJob, inspection: Inspection, retake: Result) -> Inspection:
        return replace(
            inspection, result=retake, picture=inspection.picture or self._inspector.picture(job.part)
        )

    def _record(self, job: InspectionJob, inspection: Inspection, kept_picture: str | None = None) -> Record:
        result, now = replace(inspection.result, source=job.part.source), timestamp()
        return Record(
            id=0,
            time=now,
            station=self._station,
            lot=job.lot,
            part_id=job.part.part_id,
            source=result.source,
            verdict=result.verdict,
            cause=result.cause,
            reason=result.reason,
            tablets=tuple(map(LoggedTablet.of, result.tablets)),
            image_sha256=inspection.sha256,
            model=result.model,
            model_digest=result.model_digest,
            backend=result.backend,
            device=result.device,
            threshold=result.threshold,
            review_threshold=self._manifest.thresholds.review,
            elapsed_ms=round(result.elapsed_ms, 2),
            skipped=job.skipped,
            drift=self.drift.alarms,
            picture=kept_picture or self._save_picture(inspection.picture, result.verdict, now),
            latency_ms=round((time.monotonic() - job.arrived) * 1000, 2),
            result=result,
        )

    def _save_picture(self, picture: bytes | None, verdict: Verdict, now: str) -> str | None:
        """Save the picture. A failure is a warning, and the record is still written."""
        if not picture:
            return None
        try:
            name = self._pictures.save(picture, verdict, now)
        except OSError as error:
            if self._pictures_work:
                cause = f"{error.strerror}: check the disk's free space and permissions"
                self._events.append(Event("warning", f"pictures are not being kept ({cause})"))
            self._pictures_work = False
            return None
        self._pictures_work = True
        return name

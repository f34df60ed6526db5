"""From findings to rows, and only then to announcements."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pvedge.errors import BackendError
from pvedge.results.decision import WORST_FIRST, Verdict
from pvedge.results.result import Result
from pvedge.station.clock import ClockWatch
from pvedge.station.conveyor import Job, WithdrawnError
from pvedge.station.drift import DriftWatch
from pvedge.station.judge import Finding, Judge
from pvedge.station.pictures import Pictures
from pvedge.station.records import Event, LoggedTablet, Record, timestamp
from pvedge.station.repeats import Fingerprint, tablets_digest
from pvedge.station.writer import LogWriter

MOST_FAILURES = 10
LATE = "no answer within the deadline: present the part again, or allow more time"
REPEATED = "the picture is the same as the one before: check that the camera is not frozen"
HUNG = "the backend hangs: present the part again once the station has restarted"


@dataclass(frozen=True)
class _Answer:
    job: Job
    finding: Finding
    record: Record


class Recorder:
    """Used by one thread. The others only read its counts."""

    def __init__(
        self,
        station: str,
        judge: Judge,
        log: LogWriter,
        pictures: Pictures,
        announce: Callable[[Record | Event], None],
    ) -> None:
        self.counts: Counter[Verdict] = Counter(dict.fromkeys(WORST_FIRST, 0))
        self.last_id = log.last_id()
        """Rows up to this one are final."""
        self._station, self._judge, self._log = station, judge, log
        self._pictures, self._announce = pictures, announce
        self._manifest, self._digest = judge.inspector.manifest, judge.inspector.digest
        self.drift = DriftWatch(
            self._manifest.baseline or log.kept_baseline(self._digest),
            lambda baseline: log.keep_baseline(self._digest, baseline),
        )
        self._clock, self._last_picture = ClockWatch(log.last_time()), log.last_picture()
        self._events: list[Event] = []
        self._failures = 0
        self._pictures_work = True

    def deliver(self, batch: Sequence[Job | Event], lot: str | None) -> None:
        """One commit for the whole batch. An idle station's is empty."""
        self._events += self._clock.observe()
        if not (batch or self._events):
            self._log.check()
            return
        last_picture = self._last_picture
        with self._log.committing():
            written: list[_Answer | Event] = [*self._write_events(lot)]
            for entry in batch:
                if isinstance(entry, Event):
                    self._events.append(entry)
                elif answer := self._write(entry):
                    written.append(answer)
                written += self._write_events(lot)
            if self._last_picture != last_picture:
                self._log.keep_last_picture(self._last_picture)
        for each in written:
            self._log.check()
            if isinstance(each, Event):
                self._announce(each)
            else:
                self._answer(each)
        if self._failures >= MOST_FAILURES:
            raise BackendError(
                f"{self._failures} inspections in a row failed, as their records say: check the device, "
                "and start the station again"
            )

    def _write(self, job: Job) -> _Answer | None:
        if job.work.cancel() or not job.work.done():
            retake = (
                self._judge.retake("deadline", LATE) if job.is_late() else self._judge.retake("fault", HUNG)
            )
            finding: Finding | None = Finding(retake, job.part.sha256())
        else:
            finding = job.work.result()
        if finding is None:
            job.answer.set_exception(WithdrawnError())
            return None
        self._failures = self._failures + 1 if finding.failed else 0
        finding = self._unless_repeated(job, finding)
        self._events += self.drift.observe(finding.result.tablets)
        if job.is_late():
            finding = self._as_late(job, finding)
        return _Answer(job, finding, self._log.record(self._record(job, finding), job.part.mark))

    def _unless_repeated(self, job: Job, finding: Finding) -> Finding:
        """What is unreadable is no picture, and a frozen camera's must be known again after it."""
        result, before = finding.result, self._last_picture
        if result.cause == "unreadable":
            return finding
        if result.cause in ("deadline", "fault"):
            self._last_picture = before._replace(sha256=finding.sha256)
            return finding
        self._last_picture = Fingerprint(finding.sha256, tablets_digest(result.tablets))
        if not self._last_picture.repeats(before):
            return finding
        # Its tablets are another part's.
        retake = replace(result, verdict="retake", cause="repeated_frame", reason=REPEATED, tablets=())
        return self._overruled(job, finding, retake)

    def _write_events(self, lot: str | None) -> list[Event]:
        events, self._events = self._events, []
        for event in events:
            self._log.event(event, lot)
        return events

    def _answer(self, answer: _Answer) -> None:
        job, record = answer.job, answer.record
        # The disk, or a callback for the part before, may have used up the time that was left.
        if job.is_late() and record.verdict != "retake":
            late = self._record(job, self._as_late(job, answer.finding), record.picture)
            with self._log.committing():
                record = self._log.record(replace(late, id=record.id, time=record.time))
        self.counts[record.verdict] += 1
        self.last_id = record.id
        self._announce(record)
        job.answer.set_result(record)

    def _as_late(self, job: Job, finding: Finding) -> Finding:
        result = finding.result
        reason = (
            LATE if result.reason in (None, LATE) else f"{LATE}; it was {result.verdict}: {result.reason}"
        )
        return self._overruled(
            job, finding, replace(result, verdict="retake", cause="deadline", reason=reason)
        )

    def _overruled(self, job: Job, finding: Finding, retake: Result) -> Finding:
        return replace(finding, result=retake, picture=finding.picture or self._judge.picture(job.part))

    def _record(self, job: Job, finding: Finding, kept_picture: str | None = None) -> Record:
        result, now = replace(finding.result, source=job.part.source), timestamp()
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
            image_sha256=finding.sha256,
            model=result.model,
            model_digest=result.model_digest,
            backend=result.backend,
            device=result.device,
            threshold=result.threshold,
            review_threshold=self._manifest.thresholds.review,
            elapsed_ms=round(result.elapsed_ms, 2),
            skipped=job.skipped,
            drift=self.drift.alarms,
            picture=kept_picture or self._keep(finding.picture, result.verdict, now),
            latency_ms=round((time.monotonic() - job.arrived) * 1000, 2),
            result=result,
        )

    def _keep(self, picture: bytes | None, verdict: Verdict, now: str) -> str | None:
        """A picture that cannot be kept costs no answer."""
        if not picture:
            return None
        try:
            name = self._pictures.keep(picture, verdict, now)
        except OSError as error:
            if self._pictures_work:
                cause = f"{error.strerror}: check the disk's free space and permissions"
                self._events.append(Event("warning", f"pictures are not being kept ({cause})"))
            self._pictures_work = False
            return None
        self._pictures_work = True
        return name

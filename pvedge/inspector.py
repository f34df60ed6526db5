"""From photos to verdicts."""

import math
import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TypeVar

from pvedge._internal.files import StrPath
from pvedge._internal.parallel import core_limit, ordered_map, sharing_cores, spread
from pvedge.backends import BackendInfo, load_for_backend
from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import Box, Photo, Source, open_photo
from pvedge.imaging.naming import source_name
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating import Locator
from pvedge.locating.appearance import appearance
from pvedge.locating.crops import NO_TABLET, Roi, View, find_rois
from pvedge.model import Model
from pvedge.results.decision import Decision, worst
from pvedge.results.judging.baseline_range import operating_range_of
from pvedge.results.judging.rules import Rules
from pvedge.results.judging.scorer import Scored, Scorer
from pvedge.results.result import Result, Tablet

_BATCH = 8  # Larger batches are no faster on a CPU, and a tray's memory would grow with its count.

T = TypeVar("T")


class _Stopwatch:
    def __init__(self) -> None:
        self.started = self._last = time.perf_counter()
        self.stages_ms = dict.fromkeys(("read", "locate", "crop", "score"), 0.0)

    def lap(self, stage: str, outcome: T) -> T:
        """Book the time since the last lap to `stage`, and pass its outcome on."""
        before, self._last = self._last, time.perf_counter()
        self.stages_ms[stage] += (self._last - before) * 1000
        return outcome

    def lap_shared(self, parts: list["_Stopwatch"]) -> None:
        """Book the time since the last lap in the proportions of `parts`, which ran side by side."""
        before, self._last = self._last, time.perf_counter()
        busy_ms = sum(sum(part.stages_ms.values()) for part in parts)
        for part in parts:
            for stage, part_ms in part.stages_ms.items():
                self.stages_ms[stage] += (self._last - before) * 1000 * part_ms / busy_ms


class Inspector:
    """Gives verdicts with one model. Safe to share between threads.

    >>> with Inspector("aspirin.pvedge") as inspector:  # doctest: +SKIP
    ...     inspector.inspect("IMG_0042.heic").verdict
    'normal'

    A bad set-up raises a `PvedgeError`. A bad photo never does: it is a `retake` with a reason.
    """

    def __init__(self, model: StrPath | Model, backend: str = "auto", *, threads: int | None = None) -> None:
        self.name = "<memory>" if isinstance(model, Model) else os.fspath(model)
        if not isinstance(model, Model):
            model = load_for_backend(model, backend)
        self.manifest = model.manifest
        self.digest = model.digest
        self._rules = Rules(model.manifest, operating_range_of(model))
        self._scorer = Scorer(model, backend, threads, measuring=self._rules.operating_range is not None)
        self._locator = Locator(model.locator, threads=threads)
        self._threads = threads
        self._closed = False

    @property
    def backend(self) -> BackendInfo:
        """The backend, device and precision in use."""
        return self._scorer.backend.info

    def inspect(
        self,
        source: Source,
        *,
        cropped: bool = False,
        region: Box | None = None,
        expect: int | None = None,
        bit_depth: int | None = None,
    ) -> Result:
        """The verdict on a path, encoded bytes, a PIL image, an RGB array or a `Frame`.

        Tablets are located, unless `cropped` says that the photo is one tablet already, or `region` gives the
        box that holds one. A count other than `expect` is never `normal`. `bit_depth` is that of a camera
        which stores, say, 12 bits in a 16-bit file.
        """
        if self._closed:
            raise PvedgeError("this Inspector is closed: open a new one")
        view = View(cropped, region)
        clock = _Stopwatch()
        tablets: tuple[Tablet, ...] = ()
        try:
            with sharing_cores(), core_limit(self._threads):
                photo = clock.lap("read", open_photo(source, bit_depth=bit_depth))
                tablets = self._judge_photo(photo, view, clock)
            decision = _naming_bit_depth(_photo_verdict(tablets, expect), photo)
        except PhotoError as error:
            decision = Decision("retake", error.cause, str(error))
        return Result(
            source=source_name(source),
            verdict=decision.verdict,
            cause=decision.cause,
            reason=decision.reason,
            tablets=tablets,
            threshold=self.manifest.thresholds.defective,
            model=self.name,
            model_digest=self.digest,
            backend=self.backend.name,
            device=self.backend.device,
            elapsed_ms=(time.perf_counter() - clock.started) * 1000,
            stages_ms=clock.stages_ms,
        )

    def inspect_many(
        self,
        sources: Sources,
        *,
        cropped: bool = False,
        region: Box | None = None,
        expect: int | None = None,
        bit_depth: int | None = None,
    ) -> Iterator[Result]:
        """`inspect` on every core: results stream in order, and only a few photos are held at a time.

        A folder stands for the photos in it.
        """

        def inspect(source: Source) -> Result:
            return self.inspect(source, cropped=cropped, region=region, expect=expect, bit_depth=bit_depth)

        return ordered_map(inspect, each_source(sources), self._threads)

    def close(self) -> None:
        """Free the backend."""
        self._closed = True
        self._scorer.close()

    def __enter__(self) -> "Inspector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _judge_photo(self, photo: Photo, view: View, clock: _Stopwatch) -> tuple[Tablet, ...]:
        rois = clock.lap("locate", find_rois(photo, self._locator, view))
        # Even batches share the cores fairly. They never depend on the cores, so neither does a score.
        count = math.ceil(len(rois) / _BATCH)
        cuts = [len(rois) * number // count for number in range(count)]
        batches = [rois[start:stop] for start, stop in pairwise([*cuts, None])]
        judged = spread(partial(self._score_batch, photo), batches)
        clock.lap_shared([own_clock for _, own_clock in judged])
        scored = [each for batch, _ in judged for each in batch]
        return tuple(map(self._tablet, scored, self._rules.decide(scored)))

    def _score_batch(self, photo: Photo, batch: list[Roi]) -> tuple[list[Scored], _Stopwatch]:
        clock = _Stopwatch()
        crops = clock.lap("crop", [self._scorer.crop(photo, each) for each in batch])
        return clock.lap("score", self._scorer.score(crops)), clock

    def _tablet(self, scored: Scored, decision: Decision) -> Tablet:
        manifest, roi, probabilities = self.manifest, scored.inputs.roi, None
        if scored.probabilities is not None and math.isfinite(scored.score):
            probabilities = dict(zip(manifest.labels, scored.probabilities.tolist(), strict=True))
        return Tablet(
            box=roi.box,
            score=_if_finite(scored.score),
            **decision._asdict(),
            probabilities=probabilities,
            window=roi.window(manifest.geometry),
            heat=scored.heat,
            outline=roi.detection.outline if roi.detection else None,
            appearance=appearance(roi, scored.inputs.crop, manifest.limits),
            anomaly_score=_if_finite(scored.anomaly_score),
        )


def _if_finite(score: float | None) -> float | None:
    return score if score is not None and math.isfinite(score) else None


def _naming_bit_depth(decision: Decision, photo: Photo) -> Decision:
    """A camera's 12 bits in 16 look like a picture that is 16 times too dark, and more light is no cure."""
    if decision.verdict != "retake" or not photo.filled_bits or decision.cause not in ("light", "no_tablet"):
        return decision
    bits = photo.filled_bits
    cure = f"give the camera's bit depth (--bit-depth {bits}), or add light if it has 16"
    return Decision("retake", "light", f"too dark, as only {bits} of its 16 bits are filled: {cure}")


def _photo_verdict(tablets: tuple[Tablet, ...], expect: int | None) -> Decision:
    if not tablets:
        return Decision("retake", "no_tablet", NO_TABLET)
    verdict = worst(tablet.verdict for tablet in tablets)
    numbers = [number for number, tablet in enumerate(tablets, 1) if tablet.verdict == verdict]
    first, reasons = tablets[numbers[0] - 1], []
    cause = first.cause
    if verdict != "normal":
        which = f"{len(numbers)} of {len(tablets)} tablets; #{numbers[0]}: " if len(tablets) > 1 else ""
        reasons.append(f"{which}{first.reason}")
    if expect is not None and expect != len(tablets):
        if verdict in ("review", "normal"):
            verdict, cause = "retake", "count"
        reasons.append(f"expected {expect} tablets and found {len(tablets)}")
    return Decision(verdict, cause, "; ".join(reasons) or None)

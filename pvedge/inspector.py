"""From photos to verdicts."""

import math
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import TypeVar

from pvedge._internal.files import StrPath
from pvedge._internal.parallel import core_limit, ordered_map, sharing_cores, spread
from pvedge._internal.timing import stage_times, timed
from pvedge.backends import BackendInfo, load_for_backend
from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import Box, Photo, Source
from pvedge.imaging.reading import source_name
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating import Locator
from pvedge.locating.appearance import appearance
from pvedge.locating.crops import Roi, find_rois
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model
from pvedge.results.decision import Decision
from pvedge.results.judging.baseline_range import operating_range_of
from pvedge.results.judging.photo import photo_decision
from pvedge.results.judging.rules import Rules
from pvedge.results.judging.scorer import Crops, Scored, Scorer
from pvedge.results.result import Result, Tablet

_STAGES = ("read", "locate", "crop", "score")
_BATCH = 8  # Larger batches are no faster on a CPU.

T = TypeVar("T")
R = TypeVar("R")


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
        return self.inspect_with(source, PhotoOptions(cropped, region, bit_depth), expect)

    def inspect_with(self, source: Source, options: PhotoOptions, expect: int | None = None) -> Result:
        """`inspect`, with `cropped`, `region` and `bit_depth` as the one object that pvedge passes inside."""
        if self._closed:
            raise PvedgeError("this Inspector is closed: open a new one")
        started = time.perf_counter()
        with stage_times(*_STAGES) as stages_ms, sharing_cores(), core_limit(self._threads):
            try:
                photo = self._read(source, options)
                rois = self._locate(photo, options)
                crops = self._crop(photo, rois)
                tablets = self._score(crops)
                decision = photo_decision(tablets, expect, photo.filled_bits)
            except PhotoError as error:
                tablets, decision = (), Decision("retake", error.cause, str(error))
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
            elapsed_ms=(time.perf_counter() - started) * 1000,
            stages_ms=stages_ms,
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
        options = PhotoOptions(cropped, region, bit_depth)
        inspect = partial(self.inspect_with, options=options, expect=expect)
        return ordered_map(inspect, each_source(sources), self._threads)

    def close(self) -> None:
        """Free the backend."""
        self._closed = True
        self._scorer.close()

    def __enter__(self) -> "Inspector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @timed("read")
    def _read(self, source: Source, options: PhotoOptions) -> Photo:
        return options.open(source)

    @timed("locate")
    def _locate(self, photo: Photo, options: PhotoOptions) -> list[Roi]:
        return find_rois(photo, self._locator, options)

    @timed("crop")
    def _crop(self, photo: Photo, rois: list[Roi]) -> list[Crops]:
        return _in_batches(lambda batch: [self._scorer.crop(photo, each) for each in batch], rois)

    @timed("score")
    def _score(self, crops: list[Crops]) -> tuple[Tablet, ...]:
        scored = _in_batches(self._scorer.score, crops)
        return tuple(map(self._tablet, scored, self._rules.decide(scored)))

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


def _in_batches(work: Callable[[list[T]], list[R]], items: list[T]) -> list[R]:
    """Even batches share the cores fairly. They never depend on the cores, so neither does a score."""
    count = math.ceil(len(items) / _BATCH)
    cuts = [len(items) * number // count for number in range(count)]
    batches = [items[start:stop] for start, stop in pairwise([*cuts, None])]
    return [each for results in spread(work, batches) for each in results]

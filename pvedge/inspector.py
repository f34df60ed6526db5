"""From photos to verdicts."""

import math
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import TypeVar

from pvedge._internal.files import StrPath
from pvedge._internal.parallel import core_limit, ordered_map, parallel_map, sharing_cores
from pvedge._internal.timing import stage_times, timed
from pvedge.backends import BackendInfo, load_for_backend
from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import Box, Photo, Source
from pvedge.imaging.reading import source_name
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating.appearance import appearance
from pvedge.locating.crops import Roi, find_rois
from pvedge.locating.options import PhotoOptions, on_rig
from pvedge.locating.rig import locator_of
from pvedge.model import Manifest, Model
from pvedge.results.decision import Decision
from pvedge.results.judging.baseline_range import operating_range_of
from pvedge.results.judging.photo import photo_decision
from pvedge.results.judging.predictor import Prediction, Predictor, TabletInputs
from pvedge.results.judging.rules import Rules
from pvedge.results.result import Result, Tablet

_STAGES = ("read", "locate", "crop", "score")
_BATCH = 8  # Larger batches are no faster on a CPU.

T = TypeVar("T")
R = TypeVar("R")


class Inspector:
    """Gives verdicts with one model. Safe to share between threads.

    Args:
        model: The path of a model file.
        backend: What runs the model, such as "onnxruntime" or "tensorrt"; "auto" chooses.
        threads: CPU threads; by default every usable core.

    Raises:
        ModelError: The file is missing, damaged or too new.
        BackendError: The backend is absent, or fails the model's self-test.

    Example:
        >>> with pvedge.Inspector("aspirin.pvedge") as inspector:
        ...     print(inspector.inspect("IMG_0042.heic").verdict)
    """

    def __init__(self, model: StrPath | Model, backend: str = "auto", *, threads: int | None = None) -> None:
        self.name = "<memory>" if isinstance(model, Model) else os.fspath(model)
        if not isinstance(model, Model):
            model = load_for_backend(model, backend)
        self.manifest = model.manifest
        self.digest = model.digest
        self._rules = Rules(model.manifest, operating_range_of(model))
        self._predictor = Predictor(
            model, backend, threads, measuring=self._rules.operating_range is not None
        )
        self._locator = locator_of(model, threads)
        self._threads = threads
        self._closed = False

    @property
    def backend(self) -> BackendInfo:
        """The backend, device and precision in use."""
        return self._predictor.backend.info

    def inspect(
        self,
        source: Source,
        *,
        cropped: bool = False,
        region: Box | None = None,
        area: Box | None = None,
        expect: int | None = None,
        bit_depth: int | None = None,
    ) -> Result:
        """Give the verdict on one photo. A bad photo never raises: it is a `retake`.

        Args:
            source: A path, encoded bytes, a PIL image, an RGB array or a `Frame`.
            cropped: Each photo is one tablet already.
            region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
            area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
            expect: The number of tablets. Any other count is at best a `retake`.
            bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.

        Returns:
            The photo's verdict, and each tablet's.

        Raises:
            PvedgeError: The options are wrong or conflict with the model's rig, the backend fails, or the
                inspector is closed.

        Example:
            >>> result = inspector.inspect("tray.jpg", expect=12)
            >>> print(result.verdict, result.cause, result.reason)
        """
        return self.inspect_with(source, PhotoOptions(cropped, region, bit_depth, area), expect)

    def inspect_with(self, source: Source, options: PhotoOptions, expect: int | None = None) -> Result:
        """Inspect one photo, with its options as one object.

        Args:
            source: As for `inspect`.
            options: The `cropped`, `region`, `area` and `bit_depth` of `inspect`.
            expect: As for `inspect`.

        Returns:
            The same as `inspect`.

        Raises:
            PvedgeError: As `inspect` does.

        Example:
            >>> inspector.inspect_with("tablet.png", pvedge.PhotoOptions(cropped=True))
        """
        if self._closed:
            raise PvedgeError("this Inspector is closed: open a new one")
        options = on_rig(options, self.manifest.rig)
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
        area: Box | None = None,
        expect: int | None = None,
        bit_depth: int | None = None,
    ) -> Iterator[Result]:
        """Inspect photos on every core, holding only a few at a time.

        Args:
            sources: Photos or folders, in any iterable, endless ones too.
            cropped: Each photo is one tablet already.
            region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
            area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
            expect: The number of tablets. Any other count is at best a `retake`.
            bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.

        Returns:
            The results, in order, as they become ready.

        Raises:
            PvedgeError: As `inspect` does, or a folder holds no photo.

        Example:
            >>> for result in inspector.inspect_many("photos"):
            ...     print(result.source, result.verdict)
        """
        options = PhotoOptions(cropped, region, bit_depth, area)
        inspect = partial(self.inspect_with, options=options, expect=expect)
        return ordered_map(inspect, each_source(sources), self._threads)

    def close(self) -> None:
        """Free the backend. A `with` block does so at its end.

        Example:
            >>> inspector.close()
        """
        self._closed = True
        self._predictor.close()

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
    def _crop(self, photo: Photo, rois: list[Roi]) -> list[TabletInputs]:
        return _in_batches(lambda batch: [self._predictor.crop(photo, each) for each in batch], rois)

    @timed("score")
    def _score(self, crops: list[TabletInputs]) -> tuple[Tablet, ...]:
        scored = _in_batches(self._predictor.score, crops)
        return tuple(map(self._tablet, scored, self._rules.decide(scored)))

    def _tablet(self, scored: Prediction, decision: Decision) -> Tablet:
        manifest, roi, probabilities = self.manifest, scored.inputs.roi, None
        if scored.probabilities is not None and math.isfinite(scored.score):
            probabilities = dict(zip(manifest.labels, scored.probabilities.tolist(), strict=True))
        length_mm, width_mm = _millimetres(roi, manifest)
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
            length_mm=length_mm,
            width_mm=width_mm,
        )


def _millimetres(roi: Roi, manifest: Manifest) -> tuple[float | None, float | None]:
    """The length and the width. An object that is cut or unclear has none."""
    rig, found = manifest.rig, roi.detection
    if rig is None or found is None or found.cut or found.confidence < manifest.limits.min_confidence:
        return None, None
    return rig.millimetres(found.length_px), rig.millimetres(min(found.window.width, found.window.height))


def _if_finite(score: float | None) -> float | None:
    return score if score is not None and math.isfinite(score) else None


def _in_batches(work: Callable[[list[T]], list[R]], items: list[T]) -> list[R]:
    """Even batches share the cores fairly. They never depend on the cores, so neither does a score."""
    count = math.ceil(len(items) / _BATCH)
    cuts = [len(items) * number // count for number in range(count)]
    batches = [items[start:stop] for start, stop in pairwise([*cuts, None])]
    return [each for results in parallel_map(work, batches) for each in results]

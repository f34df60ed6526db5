"""From photos to verdicts."""

import math
import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from pvedge.backends import BackendInfo, Outputs, load_for_backend, open_backend
from pvedge.decision import Decision, decide, worst
from pvedge.errors import PhotoError, PvedgeError
from pvedge.files import StrPath
from pvedge.imaging import Box, Photo, Pixels, Source, open_photo
from pvedge.imaging.naming import source_name
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating import Locator
from pvedge.locating.appearance import appearance
from pvedge.locating.crops import NO_TABLET, Sighting, View, sight
from pvedge.modelfile import Manifest, Model
from pvedge.parallel import core_limit, ordered_map, sharing_cores, spread
from pvedge.results import Result, Tablet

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
        self._backend = open_backend(model, backend, threads=threads)
        self._locator = Locator(model.locator, threads=threads)
        self._threads = threads
        self._closed = False

    @property
    def backend(self) -> BackendInfo:
        """The backend, device and precision in use."""
        return self._backend.info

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
            verdict, cause, reason = _photo_verdict(tablets, expect)
        except PhotoError as error:
            verdict, cause, reason = "retake", error.cause, str(error)
        return Result(
            source=source_name(source),
            verdict=verdict,
            cause=cause,
            reason=reason,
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
        self._backend.close()

    def __enter__(self) -> "Inspector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _judge_photo(self, photo: Photo, view: View, clock: _Stopwatch) -> tuple[Tablet, ...]:
        sightings = clock.lap("locate", sight(photo, self._locator, view))
        # Even batches share the cores fairly. They never depend on the cores, so neither does a score.
        count = math.ceil(len(sightings) / _BATCH)
        cuts = [len(sightings) * number // count for number in range(count)]
        batches = [sightings[start:stop] for start, stop in pairwise([*cuts, None])]
        judged = spread(partial(self._judge_batch, photo), batches)
        clock.lap_shared([own_clock for _, own_clock in judged])
        return tuple(tablet for tablets, _ in judged for tablet in tablets)

    def _judge_batch(self, photo: Photo, batch: list[Sighting]) -> tuple[list[Tablet], _Stopwatch]:
        clock = _Stopwatch()
        crops = clock.lap("crop", np.stack([each.crop(photo, self.manifest.geometry) for each in batch]))
        outputs = clock.lap("score", self._backend.run(crops))
        return [self._judge_tablet(each, crops[i], outputs, i) for i, each in enumerate(batch)], clock

    def _judge_tablet(self, sighting: Sighting, crop: Pixels, outputs: Outputs, index: int) -> Tablet:
        manifest = self.manifest
        score = float(outputs.score[index])
        verdict, cause, reason = tablet_verdict(score, sighting, manifest)
        probabilities = None
        if outputs.probabilities is not None and math.isfinite(score):
            probabilities = dict(zip(manifest.labels, outputs.probabilities[index].tolist(), strict=True))
        return Tablet(
            box=sighting.box,
            score=score if math.isfinite(score) else None,
            verdict=verdict,
            cause=cause,
            reason=reason,
            probabilities=probabilities,
            window=sighting.window(manifest.geometry),
            heat=outputs.heat[index].copy(),
            outline=sighting.located.outline if sighting.located else None,
            appearance=appearance(sighting, crop, manifest.limits),
        )


def tablet_verdict(score: float, sighting: Sighting, manifest: Manifest) -> Decision:
    """One tablet's verdict and its reason, from its score and from what the locator saw."""
    return decide(
        score,
        manifest.thresholds,
        picture=sighting.problem(manifest.limits),
        fragment=sighting.is_fragment(manifest.limits),
    )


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

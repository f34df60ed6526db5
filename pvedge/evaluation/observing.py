"""Passing labelled photos through the public runtime."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from pvedge._internal.files import StrPath
from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.data import Sample
from pvedge.errors import PhotoError, PvedgeError
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.seen import mark_seen
from pvedge.evaluation.thumbnail import thumbnail
from pvedge.imaging import open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.inspector import Inspector
from pvedge.locating.crops import View
from pvedge.results.result import Result

_LARGE_PIXELS = 3_000_000  # From here a thumbnail costs about a tenth of decoding the photo.


@dataclass(frozen=True)
class Setup:
    """How the photos are inspected."""

    view: View
    backend: str = "auto"
    threads: int | None = None
    bit_depth: int | None = None
    progress: bool = False


def listed(paths: StrPath | Sequence[StrPath], what: str) -> list[str]:
    """One path or several, as a list without repeats."""
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not several:
        raise PvedgeError(f"no {what} was given: give at least one")
    return list(dict.fromkeys(os.fspath(each) for each in several))


@contextmanager
def open_inspectors(models: Sequence[str], setup: Setup) -> Iterator[list[Inspector]]:
    with ExitStack() as stack:
        yield [
            stack.enter_context(Inspector(model, setup.backend, threads=setup.threads)) for model in models
        ]


def observe(
    inspectors: Sequence[Inspector], samples: Sequence[Sample], setup: Setup
) -> list[tuple[Observation, ...]]:
    """For each inspector, an observation of every sample. A photo is decoded once for all of them."""
    done = ordered_map(lambda sample: _observe(inspectors, sample, setup), samples, setup.threads)
    by_photo = list(track(done, "Inspecting", len(samples), show=setup.progress))
    return [
        mark_seen([each[index] for each in by_photo], inspector.manifest.seen)
        for index, inspector in enumerate(inspectors)
    ]


def _observe(inspectors: Sequence[Inspector], sample: Sample, setup: Setup) -> list[Observation]:
    started = time.perf_counter()
    try:
        data = sample.read()
        photo = open_photo(data, bit_depth=setup.bit_depth)
    except PhotoError as error:
        unreadable = Observation(
            sample=sample,
            sha256="",
            fingerprint=b"",
            verdict="retake",
            cause=error.cause,
            reason=str(error),
            held=True,
        )
        return [unreadable] * len(inspectors)
    decoding_ms = (time.perf_counter() - started) * 1000
    results = [
        each.inspect(photo, cropped=setup.view.cropped, region=setup.view.region) for each in inspectors
    ]
    identity = hashlib.sha256(data).hexdigest(), fingerprint(photo)
    observations = [_observation(sample, *identity, result, decoding_ms) for result in results]
    if photo.width * photo.height < _LARGE_PIXELS:
        return observations
    return [replace(each, thumbnail=thumbnail(photo, each.pictured)) for each in observations]


def _observation(
    sample: Sample, sha256: str, looks: bytes, result: Result, decoding_ms: float
) -> Observation:
    judged = [tablet for tablet in result.tablets if tablet.verdict != "retake"]
    worst = max(judged or result.tablets, key=lambda tablet: tablet.score or 0.0, default=None)
    return Observation(
        sample=sample,
        sha256=sha256,
        fingerprint=looks,
        verdict=result.verdict,
        cause=result.cause,
        reason=result.reason,
        held=result.verdict == "retake" or any(tablet.held for tablet in result.tablets),
        tablet=worst and replace(worst, outline=None),
        tablets=len(result.tablets),
        all_judged=0 < len(judged) == len(result.tablets),
        elapsed_ms=decoding_ms + result.elapsed_ms,
    )

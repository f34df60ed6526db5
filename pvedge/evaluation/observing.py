"""Passing labelled photos through the public runtime."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from pvedge._internal.files import StrPath
from pvedge.data import Sample
from pvedge.data.loader import LoadedPhoto, Loader
from pvedge.errors import PvedgeError
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.seen import mark_seen
from pvedge.evaluation.thumbnail import thumbnail
from pvedge.imaging import Photo
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.results.result import Result

_LARGE_PIXELS = 3_000_000  # From here a thumbnail costs about a tenth of decoding the photo.


def listed(paths: StrPath | Sequence[StrPath], what: str) -> list[str]:
    """One path or several, as a list without repeats."""
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not several:
        raise PvedgeError(f"no {what} was given: give at least one")
    return list(dict.fromkeys(os.fspath(each) for each in several))


@contextmanager
def open_inspectors(models: Sequence[str], backend: str, threads: int | None) -> Iterator[list[Inspector]]:
    with ExitStack() as stack:
        yield [stack.enter_context(Inspector(model, backend, threads=threads)) for model in models]


def observe(
    inspectors: Sequence[Inspector], samples: Sequence[Sample], loader: Loader
) -> list[tuple[Observation, ...]]:
    """For each inspector, an observation of every sample. A photo is decoded once for all of them."""
    by_photo = list(loader.map(partial(_observe, inspectors, loader.options), samples, "Inspecting"))
    return [
        mark_seen([each[index] for each in by_photo], inspector.manifest.seen)
        for index, inspector in enumerate(inspectors)
    ]


def _observe(
    inspectors: Sequence[Inspector], options: PhotoOptions, loaded: LoadedPhoto, photo: Photo | None
) -> list[Observation]:
    sample = loaded.source
    assert isinstance(sample, Sample)
    if photo is None:
        assert loaded.problem is not None
        unreadable = Observation(
            sample=sample, sha256="", fingerprint=b"", verdict="retake", held=True, **loaded.problem._asdict()
        )
        return [unreadable] * len(inspectors)
    observations = [_observation(sample, loaded, each.inspect_with(photo, options)) for each in inspectors]
    if photo.width * photo.height < _LARGE_PIXELS:
        return observations
    return [replace(each, thumbnail=thumbnail(photo, each.pictured)) for each in observations]


def _observation(sample: Sample, loaded: LoadedPhoto, result: Result) -> Observation:
    judged = [tablet for tablet in result.tablets if tablet.verdict != "retake"]
    worst = max(judged or result.tablets, key=lambda tablet: tablet.score or 0.0, default=None)
    return Observation(
        sample=sample,
        sha256=loaded.sha256,
        fingerprint=loaded.fingerprint,
        verdict=result.verdict,
        cause=result.cause,
        reason=result.reason,
        held=result.verdict == "retake" or any(tablet.held for tablet in result.tablets),
        tablet=worst and replace(worst, outline=None),
        tablets=len(result.tablets),
        all_judged=0 < len(judged) == len(result.tablets),
        elapsed_ms=loaded.read_ms + result.elapsed_ms,
    )

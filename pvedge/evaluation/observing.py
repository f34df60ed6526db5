"""Running models on labelled photos, and marking the photos that a model has already seen."""

import io
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from PIL import Image

from pvedge._internal.files import StrPath
from pvedge.data import NORMAL, Sample
from pvedge.data.loader import LoadedPhoto, Loader
from pvedge.data.tablets import is_guessed
from pvedge.errors import PvedgeError
from pvedge.evaluation.observation import Observation, SeenMatch
from pvedge.imaging import Photo, Size
from pvedge.imaging.fingerprint import find_copies
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.model import SeenImage
from pvedge.results.result import Result, Tablet

_LARGE_PIXELS = 3_000_000  # From here a thumbnail costs about a tenth of decoding the photo.

FITTED = ("trained", "taught", "calibrated")
"""The roles of photos that went into the graph. The others only chose an epoch or a threshold."""

_SIDE_PX = 288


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
        _mark_seen([each[index] for each in by_photo], inspector.manifest.seen)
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


def _mark_seen(observations: Sequence[Observation], known: Sequence[SeenImage]) -> tuple[Observation, ...]:
    """`observations`, with `seen` set on each photo that is one of `known`, a copy, or of the same tablet."""
    by_hash = defaultdict(list)
    for image in known:
        by_hash[image.sha256].append(image)
    readable = [each for each in observations if each.readable]
    copies = find_copies([each.fingerprint for each in readable], [image.fingerprint for image in known])
    marked = {}
    for each, indices in zip(readable, copies, strict=True):
        matches = [SeenMatch(image.role, copy=False) for image in by_hash.get(each.sha256, ())]
        matches += [
            SeenMatch(known[index].role, copy=True) for index in indices if _agree(known[index], each)
        ]
        if matches:
            marked[each] = min(matches, key=_is_unfitted)
    marked = _of_seen_tablets(readable, marked) | marked
    return tuple(replace(each, seen=marked.get(each)) for each in observations)


def _is_unfitted(seen: SeenMatch) -> bool:
    return seen.role not in FITTED


def _of_seen_tablets(
    observations: Sequence[Observation], marked: Mapping[Observation, SeenMatch]
) -> dict[Observation, SeenMatch]:
    """The photos of tablets in `marked`. Only a CSV's tablet column counts: a folder may be a whole lot."""
    tablets = defaultdict(list)
    for each, seen in marked.items():
        if each.sample.tablet and not is_guessed(each.sample.tablet):
            tablets[each.sample.tablet, each.sample.defective].append(seen)
    first = {tablet: min(roles, key=_is_unfitted).role for tablet, roles in tablets.items()}
    return {
        each: SeenMatch(role, copy=False, same_tablet=True)
        for each in observations
        if (role := first.get((each.sample.tablet or "", each.sample.defective)))
    }


def _agree(image: SeenImage, observation: Observation) -> bool:
    # A look-alike of the other class may differ by a defect too small for a fingerprint. Leaving it out
    # would drop the hardest cases from the metrics.
    return not image.labels or (image.labels != (NORMAL,)) == observation.sample.defective


def thumbnail(photo: Photo, tablet: Tablet | None) -> bytes:
    """A JPEG of the part that was scored, or without a tablet of the whole photo."""
    if tablet is None:
        pixels = photo.overview(_fitted(photo.width, photo.height))
    else:
        pixels = photo.sample(tablet.window, _fitted(tablet.window.width, tablet.window.height))
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg")
    return file.getvalue()


def _fitted(width: float, height: float) -> Size:
    """A size of constant area, so that a long tablet shows as much detail as a round one."""
    scale = min(_SIDE_PX / math.sqrt(width * height), 2 * _SIDE_PX / max(width, height))
    return max(round(width * scale), 1), max(round(height * scale), 1)

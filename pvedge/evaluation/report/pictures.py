"""Choosing the photos that a report shows, and making their thumbnails."""

import base64
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.data import Sample, open_dataset
from pvedge.data.loader import file_sha256
from pvedge.errors import DatasetError, PhotoError
from pvedge.evaluation import Run
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.observing import thumbnail
from pvedge.evaluation.source import DatasetSplit
from pvedge.results.annotation.canvas import heat_overlay

MAX_PICTURES = 600
_ERROR_WEIGHT = 8  # Pictures of each kind of error, for one of each kind of right answer.

Shown = tuple[Run, Observation]


@dataclass(frozen=True)
class Thumbnail:
    """Data URIs. The heat map is a coarse grid that the browser stretches over the photo."""

    photo: str
    heat: str | None


def is_error(run: Run, observation: Observation) -> bool:
    """Whether the photo is an escape or a false alarm, or was called defective with the wrong kind."""
    if observation.verdict == "defective":
        return run.class_mapping.predicted(observation) != run.class_mapping.actual(observation.sample.labels)
    return observation.escape or observation.false_alarm


def worst_first(run: Run) -> list[Observation]:
    """Escapes, other errors, then the rest; each kind by how wrong its score is."""

    def order(each: Observation) -> tuple[bool, bool, float]:
        wrongness = (run.threshold - each.rank) * (1 if each.sample.defective else -1)
        return not each.escape, not is_error(run, each), -wrongness

    return sorted(run.observations, key=order)


def make_pictures(runs: Sequence[Run], *, progress: bool) -> dict[Shown, Thumbnail]:
    """At most `MAX_PICTURES`. The photos that have no thumbnail yet are read again, each once."""
    pictures: dict[Shown, Thumbnail] = {}
    wanted: defaultdict[DatasetSplit, defaultdict[str, list[Shown]]] = defaultdict(lambda: defaultdict(list))
    for run, observation in _chosen(runs):
        if observation.thumbnail:
            pictures[run, observation] = _picture(run, observation, observation.thumbnail)
        else:
            wanted[run.data][observation.sample.name].append((run, observation))
    for data, by_name in wanted.items():
        with open_dataset(data.path, data.options) as dataset:
            samples = {sample.name: sample for sample in dataset.samples}
            jobs = [(samples.get(name), shown) for name, shown in by_name.items()]
            done = ordered_map(lambda job: _draw(*job), jobs, runs[0].loader.threads)
            for drawn in track(done, "Drawing pictures", len(jobs), show=progress):
                pictures |= drawn
    return pictures


def _chosen(runs: Sequence[Run]) -> list[Shown]:
    """Sample the confusion matrices' cells round-robin, so that a rare kind of error is always shown."""
    queue = sorted((entry for run in runs for entry in _round_robin(run)), key=lambda entry: entry[0])
    return [shown for _, shown in queue[:MAX_PICTURES]]


def _round_robin(run: Run) -> Iterator[tuple[float, Shown]]:
    taken: Counter[object] = Counter()
    for each in worst_first(run):
        if each.readable:
            cell = (each.label, each.verdict, run.class_mapping.predicted(each), bool(each.seen))
            yield taken[cell] / (_ERROR_WEIGHT if is_error(run, each) else 1), (run, each)
            taken[cell] += 1


def _draw(sample: Sample | None, shown: Sequence[Shown]) -> dict[Shown, Thumbnail]:
    run, first = shown[0]
    try:
        data = sample.read() if sample else b""
    except PhotoError:
        data = b""
    if file_sha256(data) != first.sha256:
        raise DatasetError(f"{first.sample.name} has changed or gone since it was inspected: evaluate again")
    photo = run.loader.decode(data)
    return {(run, each): _picture(run, each, thumbnail(photo, each.pictured)) for run, each in shown}


def _picture(run: Run, observation: Observation, jpeg: bytes) -> Thumbnail:
    if observation.pictured is None:
        return Thumbnail(_uri(jpeg, "jpeg"), None)
    png = io.BytesIO()
    heat_overlay(observation.pictured.heat, run.threshold).save(png, "png")
    return Thumbnail(_uri(jpeg, "jpeg"), _uri(png.getvalue(), "png"))


def _uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"

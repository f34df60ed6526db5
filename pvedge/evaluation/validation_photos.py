"""Which photos of a dataset may set a threshold."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pvedge._internal.files import StrPath
from pvedge.data import DatasetOptions, Sample, open_dataset
from pvedge.data.names import split_named
from pvedge.data.samples import some
from pvedge.errors import DatasetError
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.seen import FITTED
from pvedge.evaluation.source import Data
from pvedge.model import Manifest

Photos = Sequence[Observation]


@contextmanager
def open_validation(
    manifest: Manifest, data: StrPath, options: DatasetOptions, split: str | None
) -> Iterator[tuple[Data, Sequence[Sample]]]:
    # Without a val folder, the training's seed deals the same one again.
    if training := manifest.training:
        options = dataclasses.replace(options, seed=training.settings.seed)
    with open_dataset(data, options) as dataset:
        part, samples = Data.take(dataset, options, split or "val")
        if split is None and all("test" in map(split_named, each.entry.parts[:-1]) for each in samples):
            raise DatasetError(
                f"{data} holds only test photos, which could then no longer measure the model: "
                "add a val folder, or use them up with --split test"
            )
        yield part, samples


def usable(observations: Photos, data: Data, *, spare_test: bool) -> Photos:
    unfitted = [each for each in observations if not (each.seen and each.seen.role in FITTED)]
    dealt = validated(unfitted)
    if spare_test and data.split is None and dealt and len(unfitted) < len(observations):
        return dealt  # `train` split this dataset itself, and the rest is its test part.
    if not unfitted:
        raise DatasetError(
            f"the model was made from all {len(observations):,} photos of {data}, so they cannot set its "
            "threshold: give photos of other tablets"
        )
    return unfitted


def validated(photos: Photos) -> Photos:
    return [each for each in photos if each.seen and each.seen.role == "validated"]


def notes_on(observations: Photos, used: Photos, data: Data, *, proving: bool) -> Iterator[str]:
    if fitted := [each for each in observations if each.seen and each.seen.role in FITTED]:
        yield f"Left out, as the model was made from them: {some(data.relative(e.sample) for e in fitted)}."
    if spared := len(observations) - len(fitted) - len(used):
        yield f"Left out, as the test part that training set aside: {spared:,} photos."
    if retakes := [f"{data.relative(e.sample)} ({e.reason})" for e in used if e.verdict == "retake"]:
        yield f"Retakes, which count against recall and as false rejects: {some(retakes)}."
    if proving and validated(used):
        yield (
            "These photos also chose the training epoch, which flatters a bound: "
            "confirm it on the test photos with `pvedge evaluate --require`."
        )

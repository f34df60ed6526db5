"""Reference vectors for the operating range that a model without one gets from its baseline."""

import math
from collections.abc import Iterator
from dataclasses import replace

import msgspec
from msgspec.structs import replace as changed

from export.android.vector_folder import Case, Folder
from pvedge.deploy.candidates import amended
from pvedge.model import Model
from pvedge.results.judging.baseline_range import _MOST_VARIETY, operating_range_of


def range_vectors(name: str, model: Model, folder: Folder) -> Iterator[Case]:
    """The range of the model in the file `name`. If that is estimated, also on both sides of each rule."""
    yield _case(name, model)
    if model.manifest.baseline and not model.manifest.operating_range:
        yield from (_case(folder.model(variant), variant) for variant in _variants(model))


def _case(name: str, model: Model) -> Case:
    return {"model": name, "range": msgspec.to_builtins(operating_range_of(model))}


def _variants(model: Model) -> Iterator[Model]:
    baseline, training = model.manifest.baseline, model.manifest.training
    above = math.nextafter(_MOST_VARIETY, 1)
    deviations = ("brightness", _MOST_VARIETY), ("brightness", above), ("length_px", above), ("sharpness", 1)
    for measure, deviation in deviations:
        spread = changed(getattr(baseline, measure), deviation=deviation)
        yield amended(model, baseline=changed(baseline, **{measure: spread}))
    yield amended(model, baseline=None)
    if training:
        yield amended(model, training=changed(training, settings=changed(training.settings, paper=True)))
    crops = model.self_test.crops.copy()
    crops[0] = crops[0, ..., 1:2]
    yield replace(model, self_test=replace(model.self_test, crops=crops))

"""What lets a classifier know its product and its pictures: a good-only detector, and an operating range."""

import math
from collections.abc import Container, Iterable, Sequence
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np

from pvedge._internal.spacing import evenly
from pvedge.backends.onnx_runtime import OnnxRuntimeBackend
from pvedge.data import Sample
from pvedge.data.loader import LoadedPhoto, LoadedTablet, Loader
from pvedge.model import Model
from pvedge.model.manifest import Detector
from pvedge.model.model import DetectorGraph
from pvedge.teaching.batch import load_batch, whole_tablets
from pvedge.teaching.cross_validation import cross_validate
from pvedge.teaching.features import extract
from pvedge.teaching.fitting import fit
from pvedge.teaching.graphs import as_score, taught_model
from pvedge.teaching.operating_range import with_operating_range
from pvedge.teaching.robustness import REAL_DEFECTS
from pvedge.teaching.tolerances import rare_limit

_LEARNT_TABLETS = 400  # The bank has a fixed size, and gains little from more.
_VALIDATION_TABLETS = 100
_PASSING_SHARE = 0.9  # Of the good validation tablets, at the least.


def with_checks(
    model: Model,
    train: Sequence[Sample],
    val: Sequence[Sample],
    loader: Loader,
    tablets_a_photo: float,
    strays: Container[str],
) -> Model:
    """A classifier with a detector of the normal `train` photos, and with a range measured on `val`.

    `tablets_a_photo` is the mean count in a normal photo. `strays` names objects that are not learnt.
    The model comes back as it was if the locator sees fewer than two good tablets.
    """

    def good(samples: Sequence[Sample], tablets: int) -> list[Sample]:
        return evenly([each for each in samples if not each.defective], math.ceil(tablets / tablets_a_photo))

    def product(photos: Iterable[LoadedPhoto]) -> list[LoadedTablet]:
        return [each for each in whole_tablets(photos) if each.name not in strays]

    geometry, photos = load_batch(loader, good(train, _LEARNT_TABLETS))
    learnt = evenly(product(photos), _LEARNT_TABLETS)
    if len(learnt) < 2:
        return model
    held_out, defective = (
        product(loader.crop(each, geometry, measure=True))
        for each in (
            good(val, _VALIDATION_TABLETS),
            evenly([each for each in val if each.defective], REAL_DEFECTS),
        )
    )
    features = extract([each.crop for each in learnt], loader.threads, loader.progress)
    everyone = np.ones(len(learnt), bool)
    singly = cross_validate(features, everyone, np.arange(len(learnt)), loader.threads)
    fitted = fit(learnt, features, everyone, singly, loader.threads)
    graph, typical = fitted.graph(), learnt[int(fitted.scores.argmin())].crop
    taught = taught_model(graph, geometry, fitted.thresholds, typical, loader.limits)
    # The classifier finds the defects. This check is for what it never saw, and should add few false alarms.
    rare = min(as_score(rare_limit(singly.distances(fitted.weights))), fitted.thresholds.defective)
    # Photos of one tablet leak across the folds and lower those scores. Validation tablets do not.
    threshold = max(rare, fitted.thresholds.review, _passing_score(taught, held_out))
    record = Detector(geometry=geometry, threshold=threshold, good_tablets=len(learnt))
    manifest = msgspec.structs.replace(model.manifest, detector=record)
    model = replace(model, manifest=manifest, detector=DetectorGraph(graph, taught.self_test))
    return with_operating_range(model, [*learnt, *held_out], loader, held_out=held_out, defective=defective)


def _passing_score(taught: Model, tablets: Sequence[LoadedTablet]) -> float:
    with closing(OnnxRuntimeBackend(taught, threads=None)) as backend:
        scores = [backend.run(each.crop[None]).score[0] for each in tablets]
    return float(np.quantile(scores or [0], _PASSING_SHARE, method="lower"))

"""Storing the results of an evaluation in the model file, as its evidence."""

import dataclasses
import hashlib
from collections.abc import Sequence

import msgspec

from pvedge.errors import ModelError
from pvedge.evaluation.results import Run
from pvedge.evaluation.statistics import Estimate
from pvedge.model import Model, library_versions, load_model, save_model
from pvedge.model.evidence import Evidence
from pvedge.model.training import Figure


def reload(path: str, digest: str) -> Model:
    """The whole model, weights included, provided that it is still the one that was measured."""
    model = load_model(path)
    if model.digest != digest:
        raise ModelError(f"{path} was replaced while it was being measured: run the command again")
    return model


def record_evidence(runs: Sequence[Run]) -> None:
    """Add each run to its model's file, in place of an earlier record of the same measurement."""
    for path, digest in {run.model: run.digest for run in runs}.items():
        model = reload(path, digest)
        records = model.manifest.evidence
        for new in (_evidence(run) for run in runs if run.model == path):
            records = (*(old for old in records if not new.repeats(old)), new)
        if migration := model.manifest.migration:
            earlier = tuple(old for old in migration.evidence if not any(map(old.repeats, records)))
            migration = msgspec.structs.replace(migration, evidence=earlier)
        manifest = msgspec.structs.replace(model.manifest, evidence=records, migration=migration)
        save_model(dataclasses.replace(model, manifest=manifest), path)


def figure(estimate: Estimate) -> Figure | None:
    """An estimate as a model file stores it."""
    return None if estimate.value is None else Figure(estimate.value, estimate.low, estimate.high)


def _evidence(run: Run) -> Evidence:
    photos = sorted((each.sha256, each.sample.labels) for each in run.unseen)
    return Evidence(
        digest=run.digest,
        data=run.data.short_name,
        data_sha256=hashlib.sha256(ascii(photos).encode()).hexdigest(),
        cropped=run.loader.options.cropped,
        region=run.loader.options.region,
        area=run.loader.options.area,
        backend=run.backend.name,
        device=run.backend.device,
        versions=library_versions() | {run.backend.name: run.backend.version},
        defective_photos=run.metrics.defective_photos,
        normal_photos=run.metrics.normal_photos,
        left_out=len(run.left_out),
        escape=figure(run.metrics.escape),
        false_alarm=figure(run.metrics.false_alarm),
        escape_tablets=run.tablets.escapes(run.confidence),
        false_alarm_tablets=run.tablets.false_alarms(run.confidence),
        recall=figure(run.metrics["recall"]),
        false_rejects=figure(run.metrics["false_reject"]),
        auroc=figure(run.metrics["auroc"]),
        false_negative_tablets=run.tablets.false_negatives(run.threshold, run.confidence),
        rejected_tablets=run.tablets.false_rejects(run.threshold, run.confidence),
    )

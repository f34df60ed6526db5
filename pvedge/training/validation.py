"""The figures that a trained model stores: those that `evaluate` gives for its validation photos."""

from collections.abc import Sequence
from dataclasses import asdict

from pvedge.data import Sample
from pvedge.data.loader import Loader
from pvedge.data.samples import some
from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.observing import observe
from pvedge.evaluation.statistics import Estimate
from pvedge.inspector import Inspector
from pvedge.model import Model
from pvedge.model.training import ErrorRate, Figure, Validation
from pvedge.training.reporter import Reporter


def validate(
    model: Model, samples: Sequence[Sample], loader: Loader, reporter: Reporter
) -> tuple[Validation, list[float]]:
    """Inspect `samples` from their bytes, through the public runtime. Also gives the good ones' scores."""
    with Inspector(model, "onnxruntime", threads=1) as inspector:  # The photos are spread over the cores.
        (observations,) = observe([inspector], samples, loader)
    if retakes := [
        f"{each.sample.name} ({each.reason})" for each in observations if each.verdict == "retake"
    ]:
        reporter.note([f"Validation photos that got a retake: {some(retakes)}."])
    metrics = Metrics(observations, model.manifest.thresholds.defective)
    validation = Validation(
        escape=_rate(metrics.escape, metrics.escape_count),
        false_alarm=_rate(metrics.false_alarm, metrics.false_alarm_count),
        threshold=metrics.threshold,
        **asdict(metrics.counts),
        defective_retakes=metrics.defective_photos.retake,
        normal_retakes=metrics.normal_photos.retake,
        recall=_figure(metrics["recall"]),
        false_rejects=_figure(metrics["false_reject"]),
        auroc=_figure(metrics["auroc"]),
    )
    good = (each.score for each in observations if not each.sample.defective)
    return validation, [score for score in good if score is not None]


def _rate(estimate: Estimate, errors: int) -> ErrorRate:
    return ErrorRate(**asdict(estimate), errors=errors)


def _figure(estimate: Estimate) -> Figure:
    assert estimate.value is not None  # A validation split holds both classes.
    return Figure(estimate.value, estimate.low, estimate.high)

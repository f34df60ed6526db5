"""The figures that a trained model stores: those of the public runtime, from the photos' bytes."""

from collections.abc import Sequence

import numpy as np

from pvedge.datasets import Sample
from pvedge.datasets.samples import some
from pvedge.decision import Verdict
from pvedge.errors import PhotoError
from pvedge.inspector import Inspector
from pvedge.locating.crops import View
from pvedge.modelfile import Model
from pvedge.modelfile.training import Figure, Validation
from pvedge.parallel import ordered_map
from pvedge.progress import track
from pvedge.statistics import Counts, Estimate, auroc
from pvedge.training.reporter import Reporter


def validate(
    model: Model, samples: Sequence[Sample], view: View, threads: int | None, reporter: Reporter
) -> Validation:
    """Inspect every one of `samples`. A retake stays in the denominators, as a photo that was not flagged."""
    with Inspector(model, "onnxruntime", threads=1) as inspector:
        done = ordered_map(lambda sample: _judge(inspector, sample, view), samples, threads)
        verdicts, scores, reasons = zip(
            *track(done, "Validating", len(samples), show=reporter.show), strict=True
        )
    defective, retake = np.array([sample.defective for sample in samples]), np.array(verdicts) == "retake"
    if retake.any():
        named = some(f"{samples[index].name} ({reasons[index]})" for index in np.flatnonzero(retake).tolist())
        reporter.note([f"Validation photos that got a retake: {named}."])
    counts = Counts.of(np.array(verdicts) == "defective", defective)
    area = auroc(np.array(scores)[~retake], defective[~retake])
    return Validation(
        threshold=model.manifest.thresholds.defective,
        tp=counts.tp,
        fp=counts.fp,
        fn=counts.fn,
        tn=counts.tn,
        defective_retakes=int((retake & defective).sum()),
        normal_retakes=int((retake & ~defective).sum()),
        recall=_figure(counts.recall),
        false_rejects=_figure(counts.false_reject),
        auroc=None if area.value is None else _figure(area),
    )


def _judge(inspector: Inspector, sample: Sample, view: View) -> tuple[Verdict, float, str | None]:
    try:
        result = inspector.inspect(sample.read(), cropped=view.cropped, region=view.region)
    except PhotoError as error:
        return "retake", 0.0, str(error)
    return result.verdict, max((tablet.score or 0.0 for tablet in result.tablets), default=0.0), result.reason


def _figure(estimate: Estimate) -> Figure:
    assert estimate.value is not None
    return Figure(estimate.value, estimate.low, estimate.high)

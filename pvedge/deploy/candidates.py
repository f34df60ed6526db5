"""Building a model in another precision, and finalising one that has passed the gate."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from pvedge.backends import Backend, open_backend
from pvedge.backends.precision import can_saturate, log_odds, recheck_range
from pvedge.backends.registry import Int8Recipe
from pvedge.deploy.gate import DRIFT_BOUNDS, MAX_MEAN_DRIFT, GateResult
from pvedge.deploy.quantisation.activations import ChannelRanges
from pvedge.deploy.quantisation.half import FP16_MAX, to_fp16
from pvedge.deploy.quantisation.trunk import Trunk
from pvedge.deploy.reference import ReferenceModel
from pvedge.deploy.tablets import CalibrationSplit, Scores, TabletSet, score_crop
from pvedge.errors import ModelError
from pvedge.model import Model, SelfTest
from pvedge.model.manifest import Precision
from pvedge.model.optimization import Optimization

_FP16_HEADROOM = 16  # A multiple of the peak on the self-test crops, which span all the scores.

_MIN_MARGIN = 1.0  # Scores that saturate at 0 or 1 show no error to measure.
_MARGIN_SAFETY_FACTOR = 2
_SCORE_EPSILON = 1e-5  # Closer to 0 or 1 than this, float32 itself is too coarse.
_MARGIN_GROWTH = 1.1


@dataclass(frozen=True, eq=False)
class Candidate:
    """A variant that has not been through the gate yet. Its self-test scores are still the source's."""

    model: Model
    recipe: str
    split: CalibrationSplit

    @classmethod
    def of(
        cls,
        reference: ReferenceModel,
        graph: bytes,
        precision: Precision,
        recipe: str,
        split: CalibrationSplit,
    ) -> "Candidate":
        return cls(replace(amended(reference.model, precision=precision), graph=graph), recipe, split)

    def finalise(
        self, source: Model, backend: Backend, result: GateResult, *, weights: bool = False
    ) -> Model:
        """The model to write, with the gate's record and with self-test scores from `backend`."""
        model, used = self.model, [tablet for tablet in self.split.calibration.items if not tablet.drawn]
        record = Optimization(
            source_digest=source.digest,
            recipe=self.recipe,
            calibration_tablets=len(used),
            backend=backend.info.name,
            device=backend.info.device,
            agreement=result.agreement,
        )
        # Exporting a reduced-precision model again keeps the record of its comparison with FP32.
        inherited = source.manifest.precision != "fp32" and source.manifest.optimization
        seen = dict.fromkeys((*model.manifest.seen, *(tablet.photo for tablet in used if tablet.photo)))
        model = amended(model, optimization=inherited or record, seen=tuple(seen))
        return replace(model, self_test=_rescored(model, backend), weights=model.weights if weights else None)


def amended(model: Model, **fields: Any) -> Model:
    """`model` with those fields of its manifest changed."""
    return replace(model, manifest=msgspec.structs.replace(model.manifest, **fields))


def make_candidate(reference: ReferenceModel, precision: Precision, target: Int8Recipe | None) -> Candidate:
    """The reference's model in `precision`. For INT8, `target` is the runtime to quantise for."""
    model, options = reference.model, reference.options
    if precision == model.manifest.precision:
        if precision == "int8" and target == "cpu" and can_saturate(model.graph):
            raise ModelError(
                "this INT8 model has 8-bit weights, with which other runtimes score it wrongly on x86 CPUs "
                "without VNNI: give the FP32 model"
            )
        return Candidate(model, "the graph as it was", reference.same_precision_split)
    if precision == "bf16":
        return _bf16_candidate(reference)
    if precision == "fp16":
        split = reference.fp16_split
        peaks = ChannelRanges.measure(Trunk.of(model.graph), model.self_test.crops, options.threads).peaks()
        large = {name for name, each in peaks.items() if each.max() * _FP16_HEADROOM > FP16_MAX}
        return Candidate.of(reference, to_fp16(model.graph, large), "fp16", "inner layers in FP16", split)
    from pvedge.deploy.quantisation.search import RecipeSearch  # The quantiser takes half a second to import.

    assert target is not None
    split = reference.calibration_split
    best = RecipeSearch(model.graph, split.calibration, target, options.threads, options.note).run()
    return Candidate.of(reference, best.graph, "int8", f"{best.recipe}, for {target}", split)


def _bf16_candidate(reference: ReferenceModel) -> Candidate:
    split, model = reference.calibration_split, amended(reference.model, precision="bf16")
    backend = open_backend(model, "openvino", threads=reference.options.threads, self_test=False)
    with closing(backend):
        margin = recheck_margin(split.calibration, split.calibration.score_on(backend))
    low, high = recheck_range(model.manifest.thresholds, margin)
    recipe = f"the FP32 graph computed in BF16, and again in FP32 for scores of {low:.2g} to {high:.2g}"
    return Candidate(amended(model, recheck_margin=margin), recipe, split)


def source_model(model: Model) -> Model:
    """The model that variants are compared with. For a BF16 model, that is the FP32 graph it holds."""
    model = amended(model, backend=None)
    if model.manifest.precision != "bf16":
        return model
    with closing(open_backend(model, "onnxruntime", threads=1)) as backend:
        return replace(
            amended(model, precision="fp32", recheck_margin=None, optimization=None),
            self_test=_rescored(model, backend),
        )


def _rescored(model: Model, backend: Backend) -> SelfTest:
    crops = model.self_test.crops
    return SelfTest(crops, tuple(score_crop(backend, crop) for crop in crops))


def recheck_margin(tablets: TabletSet, bf16_scores: Scores) -> float:
    """How close to a threshold, in log-odds, a BF16 score must be for it to be recomputed in FP32.

    It starts at twice the worst BF16 error, and grows until the scores that are not recomputed drift by at
    most half of what the gate allows. The other half is headroom for the gate's held-out tablets.
    """
    finite = np.isfinite(bf16_scores)  # The others are rechecked at any margin.
    bf16_scores, fp32_scores = bf16_scores[finite], tablets.scores[finite]
    errors = np.abs(log_odds(bf16_scores, _SCORE_EPSILON) - log_odds(fp32_scores, _SCORE_EPSILON))
    margin = max(_MIN_MARGIN, _MARGIN_SAFETY_FACTOR * float(errors.max(initial=0)))
    while True:
        low, high = recheck_range(tablets.manifest.thresholds, margin)
        drift = np.abs(bf16_scores - fp32_scores)[(bf16_scores < low) | (bf16_scores > high)]
        if (
            drift.max(initial=0) <= DRIFT_BOUNDS["bf16"] / 2
            and drift.sum() <= len(tablets) * MAX_MEAN_DRIFT / 2
        ):
            return margin
        margin *= _MARGIN_GROWTH

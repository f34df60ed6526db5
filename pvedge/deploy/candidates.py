"""A model's variants: making one, and turning one that passed the gate into a model for a device."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from pvedge.backends import Backend, open_backend
from pvedge.backends.rechecking import doubtful_scores
from pvedge.backends.registry import Int8Recipe
from pvedge.backends.saturation import can_saturate
from pvedge.deploy.cases import score_crop
from pvedge.deploy.gate import Finding
from pvedge.deploy.margin import recheck_margin
from pvedge.deploy.quantisation.activations import Extremes
from pvedge.deploy.quantisation.half import FP16_MAX, to_fp16
from pvedge.deploy.quantisation.trunk import Trunk
from pvedge.deploy.trial import Sides, Trial
from pvedge.errors import ModelError
from pvedge.model import Model, SelfTest
from pvedge.model.manifest import Precision
from pvedge.model.optimization import Optimization

_FP16_HEADROOM = 16  # Over the stored crops, which hold the lowest and the highest scoring tablet.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A variant that has not met the gate yet. Its model's self-test is still the original's."""

    model: Model
    recipe: str
    sides: Sides

    @classmethod
    def of(cls, trial: Trial, graph: bytes, precision: Precision, recipe: str, sides: Sides) -> "Candidate":
        return cls(replace(amended(trial.model, precision=precision), graph=graph), recipe, sides)

    def shipped(self, source: Model, backend: Backend, finding: Finding, *, weights: bool = False) -> Model:
        """The copy for a device, with the scores that `backend` gives its stored crops."""
        model, used = self.model, [case for case in self.sides.calibration.items if not case.drawn]
        record = Optimization(
            source_digest=source.digest,
            recipe=self.recipe,
            calibration_tablets=len(used),
            backend=backend.info.name,
            device=backend.info.device,
            agreement=finding.agreement,
        )
        # A reduced model that is only passed on keeps the record of its comparison with FP32.
        passed_on = source.manifest.precision != "fp32" and source.manifest.optimization
        seen = dict.fromkeys((*model.manifest.seen, *(case.photo for case in used if case.photo)))
        model = amended(model, optimization=passed_on or record, seen=tuple(seen))
        return replace(model, self_test=_rescored(model, backend), weights=model.weights if weights else None)


def amended(model: Model, **fields: Any) -> Model:
    """`model` with those fields of its manifest changed."""
    return replace(model, manifest=msgspec.structs.replace(model.manifest, **fields))


def make_candidate(trial: Trial, precision: Precision, target: Int8Recipe | None) -> Candidate:
    """The trial's model in `precision`. `target` says whose INT8 it is to be."""
    model = trial.model
    if precision == model.manifest.precision:
        if precision == "int8" and target == "cpu" and can_saturate(model.graph):
            raise ModelError(
                "this INT8 model has 8-bit weights, with which other runtimes score it wrongly on x86 CPUs "
                "without VNNI: give the FP32 model"
            )
        return Candidate(model, "the graph as it was", trial.exact)
    if precision == "bf16":
        return _in_bf16(trial)
    if precision == "fp16":
        sides = trial.uncalibrated
        peaks = Extremes.measure(Trunk.of(model.graph), model.self_test.crops, trial.setup.threads).peaks()
        large = {name for name, each in peaks.items() if each.max() * _FP16_HEADROOM > FP16_MAX}
        return Candidate.of(trial, to_fp16(model.graph, large), "fp16", "inner layers in FP16", sides)
    from pvedge.deploy.quantisation.search import Search  # The quantiser takes half a second to import.

    assert target is not None
    sides = trial.calibrated
    best = Search(model.graph, sides.calibration, target, trial.setup.threads, trial.setup.say).run()
    return Candidate.of(trial, best.graph, "int8", f"{best.recipe}, for {target}", sides)


def _in_bf16(trial: Trial) -> Candidate:
    sides, model = trial.calibrated, amended(trial.model, precision="bf16")
    with closing(open_backend(model, "openvino", threads=trial.setup.threads, self_test=False)) as backend:
        margin = recheck_margin(sides.calibration, sides.calibration.run(backend))
    low, high = doubtful_scores(model.manifest.thresholds, margin)
    recipe = f"the FP32 graph computed in BF16, and again in FP32 for scores of {low:.2g} to {high:.2g}"
    return Candidate(amended(model, recheck_margin=margin), recipe, sides)


def as_source(model: Model) -> Model:
    """What a variant is compared with. A BF16 model still holds the validated FP32 graph, so it is that."""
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

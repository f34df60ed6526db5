"""The proof, at every load, that this device scores the model's stored crops as they were validated."""

import numpy as np

from pvedge.backends.base import Backend
from pvedge.errors import BackendError, ModelError
from pvedge.model import Model

SELF_TEST_TOLERANCE = {"fp32": 0.001, "fp16": 0.02, "bf16": 0.05, "int8": 0.05}

# One crop is chosen for lying next to the threshold, so rounding alone may carry it across.
_CROSSING_SHARE = 0.2


def check_self_test(backend: Backend, model: Model, *, batched: bool) -> None:
    """Raise unless the scores agree. `batched` also runs the crops together, where that is another path."""
    crops = model.self_test.crops
    singly = [backend.run(crop[None]) for crop in crops]
    if (shares := singly[0].probabilities) is not None and shares.shape[1:] != (len(model.manifest.labels),):
        raise ModelError("the model's labels do not fit its graph: make the model again")
    runs = [np.concatenate([outputs.score for outputs in singly])]
    if batched:
        runs.append(backend.run(crops).score)
    scores, stored = np.stack(runs), np.array(model.self_test.scores)
    drift = np.abs(scores - stored)
    tolerance, thresholds = SELF_TEST_TOLERANCE[model.manifest.precision], model.manifest.thresholds
    if not drift.max() <= tolerance:
        raise _failure(backend, f"scores are off by {drift.max():.3g}, and {tolerance:g} is allowed")
    for threshold in (thresholds.defective, thresholds.review):
        crossed = (scores >= threshold) != (stored >= threshold)
        if (worst := drift[crossed].max(initial=0)) > _CROSSING_SHARE * tolerance:
            raise _failure(backend, f"a score is off by {worst:.3g}, which changes its verdict")


def _failure(backend: Backend, cause: str) -> BackendError:
    return BackendError(
        f"{backend.info.name} fails the model's self-test ({cause}): "
        "use another backend, or run `pvedge optimize` on this machine"
    )

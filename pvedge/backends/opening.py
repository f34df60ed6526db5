"""Choosing a backend for a model, opening it, and running the model's self-test on it."""

import logging
from collections.abc import Iterator

import numpy as np

from pvedge._internal.files import StrPath
from pvedge.backends.base import Backend
from pvedge.backends.registry import BACKENDS, backend_class, needs_weights, obstacle
from pvedge.errors import BackendError, ModelError, PvedgeError
from pvedge.model import Model, load_model

# OpenVINO and torch take longer to start than they save on a few photos, so only `optimize` chooses them.
AUTO_ORDER = ("tensorrt", "onnxruntime-cuda", "onnxruntime")

_log = logging.getLogger(__name__)

SELF_TEST_TOLERANCE = {"fp32": 0.001, "fp16": 0.02, "bf16": 0.05, "int8": 0.05}

# One self-test crop scores next to the threshold. It may cross it by this share of the tolerance.
_CROSSING_SHARE = 0.2


def load_for_backend(path: StrPath, name: str) -> Model:
    """Load a model file, with its torch weights only if the backend `name` needs them."""
    model = load_model(path, weights=needs_weights(name))
    if name == "auto" and needs_weights(model.manifest.backend or name):
        return load_model(path)
    return model


def open_backend(
    model: Model, name: str = "auto", *, threads: int | None = None, self_test: bool = True
) -> Backend:
    """Open the named backend for `model` and run the self-test. Raises `BackendError` if either fails.

    `auto` takes the backend that `optimize` recorded, else the first of `AUTO_ORDER` that is present, and
    logs a warning if it has to skip one. `self_test=False` is for a new graph that has no stored scores yet.
    """
    if threads is not None and threads < 1:
        raise BackendError(f"threads must be 1 or more, not {threads}")
    if name != "auto":
        return _open(model, name, threads, self_test)
    reasons = []
    for candidate in _candidates(model):
        try:
            backend = _open(model, candidate, threads, self_test)
        except PvedgeError as error:
            reasons.append(str(error))
            continue
        if _lost_its_gpu(backend, model):
            backend.close()
            reasons.append(f"{candidate} was chosen on a GPU, and finds none here")
            continue
        running, validated = backend.info.precision, model.manifest.precision
        if running != validated:
            reasons.append(f"{candidate} has no {validated} here")
        if reasons:
            _log.warning("Using %s in %s, because %s", candidate, running, "; ".join(reasons))
        return backend
    raise BackendError("; ".join(reasons))


def _candidates(model: Model) -> Iterator[str]:
    recorded = model.manifest.backend
    if recorded:
        yield recorded
    for name in AUTO_ORDER:
        if name != recorded and obstacle(name, model) is None:
            yield name


def _lost_its_gpu(backend: Backend, model: Model) -> bool:
    """Whether a backend that was chosen on a GPU is now on a CPU, where torch is the slowest choice."""
    record, info = model.manifest.optimization, backend.info
    return record is not None and record.backend == info.name and info.device == "cpu" != record.device


def _open(model: Model, name: str, threads: int | None, self_test: bool) -> Backend:
    backend: Backend = backend_class(name, model)(model, threads)
    try:
        if self_test:
            _check_self_test(backend, model, batched=BACKENDS[name].captures_batches)
    except BaseException:
        backend.close()
        raise
    return backend


def _check_self_test(backend: Backend, model: Model, *, batched: bool) -> None:
    """Raise unless the stored crops get their stored scores. `batched` also runs them as one batch."""
    crops = model.self_test.crops
    singly = [backend.run(crop[None]) for crop in crops]
    if (probabilities := singly[0].probabilities) is not None and probabilities.shape[1:] != (
        len(model.manifest.labels),
    ):
        raise ModelError("the model's labels do not fit its graph: make the model again")
    runs = [np.concatenate([outputs.score for outputs in singly])]
    if batched:
        runs.append(backend.run(crops).score)
    scores, stored = np.stack(runs), np.array(model.self_test.scores)
    drift = np.abs(scores - stored)
    tolerance, thresholds = SELF_TEST_TOLERANCE[model.manifest.precision], model.manifest.thresholds
    if not drift.max() <= tolerance:
        raise _self_test_error(backend, f"scores are off by {drift.max():.3g}, and {tolerance:g} is allowed")
    for threshold in (thresholds.defective, thresholds.review):
        crossed = (scores >= threshold) != (stored >= threshold)
        if (worst := drift[crossed].max(initial=0)) > _CROSSING_SHARE * tolerance:
            raise _self_test_error(backend, f"a score is off by {worst:.3g}, which changes its verdict")


def _self_test_error(backend: Backend, cause: str) -> BackendError:
    return BackendError(
        f"{backend.info.name} fails the model's self-test ({cause}): "
        "use another backend, or run `pvedge optimize` on this machine"
    )

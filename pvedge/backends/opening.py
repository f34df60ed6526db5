"""Choosing a backend for a model, and opening it."""

import logging
from collections.abc import Iterator

from pvedge._internal.files import StrPath
from pvedge.backends.base import Backend
from pvedge.backends.registry import BACKENDS, backend_class, needs_weights, obstacle
from pvedge.backends.self_test import check_self_test
from pvedge.errors import BackendError, PvedgeError
from pvedge.model import Model, load_model

# OpenVINO and torch start more slowly than they win back on a few photos, so only `optimize` chooses them.
AUTO_ORDER = ("tensorrt", "onnxruntime-cuda", "onnxruntime")

_log = logging.getLogger(__name__)


def load_for_backend(path: StrPath, name: str) -> Model:
    """A model file, with its torch weights only if that backend will run them."""
    model = load_model(path, weights=needs_weights(name))
    if name == "auto" and needs_weights(model.manifest.backend or name):
        return load_model(path)
    return model


def open_backend(
    model: Model, name: str = "auto", *, threads: int | None = None, self_test: bool = True
) -> Backend:
    """The named backend, running `model` and proven on its self-test. It works, or this raises.

    `auto` takes the backend that `optimize` recorded, else the first of `AUTO_ORDER` that is present. It
    logs a warning for each one that it has to pass over. `self_test=False` is for a graph that is on trial
    and has no stored scores of its own yet.
    """
    if threads is not None and threads < 1:
        raise BackendError(f"threads must be 1 or more, not {threads}")
    if name != "auto":
        return _open(model, name, threads, self_test)
    setbacks = []
    for candidate in _candidates(model):
        try:
            backend = _open(model, candidate, threads, self_test)
        except PvedgeError as error:
            setbacks.append(str(error))
            continue
        if _lost_its_gpu(backend, model):
            backend.close()
            setbacks.append(f"{candidate} was chosen on a GPU, and finds none here")
            continue
        running, validated = backend.info.precision, model.manifest.precision
        if running != validated:
            setbacks.append(f"{candidate} has no {validated} here")
        if setbacks:
            _log.warning("Using %s in %s, because %s", candidate, running, "; ".join(setbacks))
        return backend
    raise BackendError("; ".join(setbacks))


def _candidates(model: Model) -> Iterator[str]:
    recorded = model.manifest.backend
    if recorded:
        yield recorded
    for name in AUTO_ORDER:
        if name != recorded and obstacle(name, model) is None:
            yield name


def _lost_its_gpu(backend: Backend, model: Model) -> bool:
    """torch runs on a CPU too, but is then the slowest choice."""
    record, info = model.manifest.optimization, backend.info
    return record is not None and record.backend == info.name and info.device == "cpu" != record.device


def _open(model: Model, name: str, threads: int | None, self_test: bool) -> Backend:
    backend: Backend = backend_class(name, model)(model, threads)
    try:
        if self_test:
            check_self_test(backend, model, batched=BACKENDS[name].captures_batches)
    except BaseException:
        backend.close()
        raise
    return backend

"""Choosing, opening and self-testing a backend."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from pvedge.backends.base import Backend
from pvedge.errors import BackendError, PvedgeError, require_extra
from pvedge.modelfile import Model

SELF_TEST_TOLERANCE = 1e-3


@dataclass(frozen=True)
class _Entry:
    """Where a backend's class is. It is built from `(model, threads)`; `obstacle()` says why it cannot be."""

    module: str
    factory: str
    extra: str = ""
    needs: tuple[str, ...] = ()
    needs_weights: bool = False


BACKENDS = {
    "onnxruntime-cuda": _Entry("onnx_runtime", "OnnxRuntimeCudaBackend"),
    "onnxruntime": _Entry("onnx_runtime", "OnnxRuntimeBackend"),
    "torch": _Entry("eager_torch", "TorchBackend", "train", ("torch", "torchvision", "timm", "safetensors"), True),
}
AUTO_ORDER = ("onnxruntime-cuda", "onnxruntime")


def needs_weights(name: str) -> bool:
    """Whether the backend runs the stored weights, and not the graph."""
    return name in BACKENDS and BACKENDS[name].needs_weights


def obstacle(name: str) -> str | None:
    """Why the backend cannot run on this machine; None if it can."""
    try:
        _factory(name)
    except PvedgeError as error:
        return str(error)
    return None


def open_backend(model: Model, name: str = "auto", *, threads: int | None = None) -> Backend:
    """The named backend, running `model` and proven on its self-test. `auto` takes the first that works."""
    if threads is not None and threads < 1:
        raise BackendError(f"threads must be 1 or more, not {threads}")
    if name != "auto":
        return _open(model, name, threads)
    for candidate in AUTO_ORDER[:-1]:
        try:
            return _open(model, candidate, threads)
        except BackendError:
            continue
    return _open(model, AUTO_ORDER[-1], threads)


def _factory(name: str) -> Any:
    if name not in BACKENDS:
        raise BackendError(f"there is no backend named {name!r}: choose auto, {', '.join(BACKENDS)}")
    entry = BACKENDS[name]
    require_extra(entry.extra, f"the {name} backend", *entry.needs)
    factory = getattr(import_module(f"pvedge.backends.{entry.module}"), entry.factory)
    if reason := factory.obstacle():
        raise BackendError(f"{name} cannot run: {reason}")
    return factory


def _open(model: Model, name: str, threads: int | None) -> Backend:
    backend: Backend = _factory(name)(model, threads)
    try:
        _self_test(backend, model)
    except BaseException:
        backend.close()
        raise
    return backend


def _self_test(backend: Backend, model: Model) -> None:
    # One crop at a time: a batch would leave the backend holding memory that single photos never need.
    scores = np.concatenate([backend.run(crop[None]).score for crop in model.self_test.crops])
    drift = float(np.abs(scores - model.self_test.scores).max())
    if not drift <= SELF_TEST_TOLERANCE:
        raise BackendError(
            f"{backend.info.name} fails the model's self-test (scores are off by {drift:.3g}): "
            "use another backend on this machine"
        )

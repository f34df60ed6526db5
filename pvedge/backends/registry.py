"""The backends by name: what each needs, and what it can run."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Literal

from pvedge.errors import BackendError, PvedgeError, first_line, require_extra
from pvedge.model import Model
from pvedge.model.manifest import Precision
from pvedge.networks import NO_WEIGHTS, TORCH_MODULES

Int8Recipe = Literal["cpu", "tensorrt"]


@dataclass(frozen=True)
class Entry:
    """One backend. Its class is built from `(model, threads)`, and has two class methods.

    `obstacle()` says why it cannot run on this machine. `accelerates(precision)` says whether one of its
    `precisions` is worth trying on this hardware.
    """

    factory: str
    precisions: tuple[Precision, ...]
    gpu_precisions: tuple[Precision, ...] = ()
    """Those of them that it has only where it `accelerates` them."""
    int8_recipe: Int8Recipe | None = None
    extra: str = ""
    needs: tuple[str, ...] = ()
    install_hint: str = ""
    needs_weights: bool = False
    captures_batches: bool = False
    """Each batch size has a CUDA graph of its own, so the self-test runs a batch too."""


_ON_TORCH = Entry(
    "torch_weights:EagerCudaBackend", ("fp32",), extra="train", needs=TORCH_MODULES, needs_weights=True
)

BACKENDS = {
    "tensorrt": Entry(
        "tensor_rt.backend:TensorRtBackend",
        ("fp32", "fp16", "int8"),
        int8_recipe="tensorrt",
        extra="tensorrt",
        needs=("tensorrt", "cuda"),
        install_hint=" (on a Jetson, in a virtual environment made with --system-site-packages)",
        captures_batches=True,
    ),
    "onnxruntime-cuda": Entry("onnx_runtime:OnnxRuntimeCudaBackend", ("fp32", "fp16")),
    "onnxruntime": Entry("onnx_runtime:OnnxRuntimeBackend", ("fp32", "fp16", "int8"), int8_recipe="cpu"),
    "openvino": Entry(
        "open_vino:OpenVinoBackend",
        ("fp32", "fp16", "bf16", "int8"),
        int8_recipe="cpu",
        extra="openvino",
        needs=("openvino",),
    ),
    "torch": replace(
        _ON_TORCH,
        factory="torch_weights:TorchBackend",
        precisions=("fp32", "fp16"),
        gpu_precisions=("fp16",),
        captures_batches=True,
    ),
    "torch-eager": _ON_TORCH,
    "torchscript": replace(_ON_TORCH, factory="torch_script:TorchScriptBackend"),
}


@dataclass(frozen=True)
class Variant:
    """A way to run a model on this machine."""

    backend: str
    precision: Precision
    int8_recipe: Int8Recipe | None
    needs_weights: bool


def variants(model: Model) -> list[Variant]:
    """Each backend and precision that is worth trying here for an FP32 model."""
    return [
        Variant(name, precision, entry.int8_recipe if precision == "int8" else None, entry.needs_weights)
        for name, entry in BACKENDS.items()
        if obstacle(name, model) is None
        for precision in entry.precisions
        if backend_class(name).accelerates(precision)
    ]


def needs_weights(name: str) -> bool:
    """Whether the backend runs the stored weights, and not the graph."""
    return name in BACKENDS and BACKENDS[name].needs_weights


def obstacle(name: str, model: Model | None = None) -> str | None:
    """Why the backend cannot run on this machine, or cannot run `model`; None if it can."""
    try:
        backend_class(name, model)
    except PvedgeError as error:
        return str(error)
    return None


def backend_class(name: str, model: Model | None = None) -> Any:
    """The backend's class, imported now. Raises what `obstacle` returns."""
    if name not in BACKENDS:
        raise BackendError(f"there is no backend named {name!r}: choose auto, {', '.join(BACKENDS)}")
    entry = BACKENDS[name]
    if model and (reason := _misfit(entry, model)):
        raise BackendError(f"{name} cannot run: {reason}")
    try:
        require_extra(entry.extra, f"the {name} backend", *entry.needs)
    except PvedgeError as error:
        raise BackendError(f"{error}{entry.install_hint}") from None
    module, _, attribute = entry.factory.partition(":")
    try:
        factory = getattr(import_module(f"pvedge.backends.{module}"), attribute)
        reason = factory.obstacle()
        precision = model.manifest.precision if model else "fp32"
        if precision in entry.gpu_precisions and not factory.accelerates(precision):
            reason = f"it has {precision} only on a GPU; choose onnxruntime, or give the FP32 model"
    except (
        ImportError,
        OSError,
    ) as error:  # It is there, but a shared library is missing or of another version.
        reason = f"it does not load ({first_line(error)}); install the `{entry.extra}` extra again"
    if reason:
        raise BackendError(f"{name} cannot run: {reason}")
    return factory


def _misfit(entry: Entry, model: Model) -> str | None:
    if entry.needs_weights and model.weights is None:
        return NO_WEIGHTS[model.manifest.kind]
    precision = model.manifest.precision
    # A bf16 model's graph is the FP32 one that the gate held it against, so any backend may run it as it is.
    if precision not in (*entry.precisions, "bf16"):
        able = ", ".join(name for name, other in BACKENDS.items() if precision in other.precisions)
        return f"this model is {precision}; choose {able}, or give the FP32 model"
    return None

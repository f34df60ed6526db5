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
class BackendSpec:
    """A backend's registry entry. `factory` names a class that is built from `(model, threads)`.

    That class has two class methods. `obstacle()` says why it cannot run on this machine, or returns None.
    `accelerates(precision)` says whether one of its `precisions` is worth trying on this hardware.
    """

    factory: str
    precisions: tuple[Precision, ...]
    gpu_precisions: tuple[Precision, ...] = ()
    """The `precisions` that it supports only on a GPU."""
    int8_recipe: Int8Recipe | None = None
    extra: str = ""
    needs: tuple[str, ...] = ()
    install_hint: str = ""
    needs_weights: bool = False
    captures_batches: bool = False
    """Each batch size has a CUDA graph of its own, so the self-test runs a batch too."""


_ON_TORCH = BackendSpec(
    "pytorch:EagerCudaBackend", ("fp32",), extra="train", needs=TORCH_MODULES, needs_weights=True
)

BACKENDS = {
    "tensorrt": BackendSpec(
        "tensor_rt.backend:TensorRtBackend",
        ("fp32", "fp16", "int8"),
        int8_recipe="tensorrt",
        extra="tensorrt",
        needs=("tensorrt", "cuda"),
        install_hint=" (on a Jetson, in a virtual environment made with --system-site-packages)",
        captures_batches=True,
    ),
    "onnxruntime-cuda": BackendSpec("onnx_runtime:OnnxRuntimeCudaBackend", ("fp32", "fp16")),
    "onnxruntime": BackendSpec(
        "onnx_runtime:OnnxRuntimeBackend", ("fp32", "fp16", "int8"), int8_recipe="cpu"
    ),
    "openvino": BackendSpec(
        "open_vino:OpenVinoBackend",
        ("fp32", "fp16", "bf16", "int8"),
        int8_recipe="cpu",
        extra="openvino",
        needs=("openvino",),
    ),
    "torch": replace(
        _ON_TORCH,
        factory="pytorch:TorchBackend",
        precisions=("fp32", "fp16"),
        gpu_precisions=("fp16",),
        captures_batches=True,
    ),
    "torch-eager": _ON_TORCH,
    "torchscript": replace(_ON_TORCH, factory="torch_script:TorchScriptBackend"),
}


@dataclass(frozen=True)
class Variant:
    """A backend and precision in which a model can run on this machine.

    Attributes:
        backend: The backend's name.
        precision: `"fp32"`, `"fp16"`, `"bf16"` or `"int8"`.
        int8_recipe: For INT8, the runtime to quantise for: `"cpu"` or `"tensorrt"`.
        needs_weights: Whether it runs the stored torch weights instead of the ONNX graph.
    """

    backend: str
    precision: Precision
    int8_recipe: Int8Recipe | None
    needs_weights: bool


def variants(model: Model) -> list[Variant]:
    """Each backend and precision that is worth trying here for an FP32 model."""
    return [
        Variant(name, precision, spec.int8_recipe if precision == "int8" else None, spec.needs_weights)
        for name, spec in BACKENDS.items()
        if obstacle(name, model) is None
        for precision in spec.precisions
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
    """Import and return the backend's class. Raises `BackendError` if it cannot run `model` here."""
    if name not in BACKENDS:
        raise BackendError(f"there is no backend named {name!r}: choose auto, {', '.join(BACKENDS)}")
    spec = BACKENDS[name]
    if model and (reason := _incompatibility(spec, model)):
        raise BackendError(f"{name} cannot run: {reason}")
    try:
        require_extra(spec.extra, f"the {name} backend", *spec.needs)
    except PvedgeError as error:
        raise BackendError(f"{error}{spec.install_hint}") from None
    module, _, attribute = spec.factory.partition(":")
    try:
        factory = getattr(import_module(f"pvedge.backends.{module}"), attribute)
        reason = factory.obstacle()
        precision = model.manifest.precision if model else "fp32"
        if precision in spec.gpu_precisions and not factory.accelerates(precision):
            reason = f"it has {precision} only on a GPU; choose onnxruntime, or give the FP32 model"
    except (
        ImportError,
        OSError,
    ) as error:  # It is there, but a shared library is missing or of another version.
        reason = f"it does not load ({first_line(error)}); install the `{spec.extra}` extra again"
    if reason:
        raise BackendError(f"{name} cannot run: {reason}")
    return factory


def _incompatibility(spec: BackendSpec, model: Model) -> str | None:
    if spec.needs_weights and model.weights is None:
        return NO_WEIGHTS[model.manifest.kind]
    precision = model.manifest.precision
    # A bf16 model holds the validated FP32 graph, so any backend may run it.
    if precision not in (*spec.precisions, "bf16"):
        able = ", ".join(name for name, other in BACKENDS.items() if precision in other.precisions)
        return f"this model is {precision}; choose {able}, or give the FP32 model"
    return None

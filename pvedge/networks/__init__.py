"""The torch networks behind trained models. Only this file and `catalogue` can be imported without torch."""

from pvedge.errors import require_extra

TORCH_MODULES = ("torch", "torchvision", "timm", "safetensors")

NO_WEIGHTS = {
    "taught": "a taught model is an ONNX graph with its reference bank inside, and has no torch network; "
    "use ONNX Runtime, OpenVINO or TensorRT",
    "trained": "this copy of the model holds no torch weights; "
    "use the onnxruntime backend, or the file that `pvedge train` wrote",
}


def require_torch(job: str) -> None:
    """Raise, with the install command, unless the `train` extra is there."""
    require_extra("train", job, *TORCH_MODULES)

"""Frozen TorchScript: in torch's own interpreter for `bench`, and in the lite one that phones run."""

from pvedge.backends.base import crop_shape
from pvedge.backends.pytorch import Forward, TorchRunner
from pvedge.model import Model
from pvedge.networks.hardware import choose_device
from pvedge.networks.torchscript import frozen_module, lite_crop_shape, load_lite


class TorchScriptBackend(TorchRunner):
    """Traces a trained model's stored weights, on CUDA where there is one."""

    def __init__(self, model: Model, threads: int | None) -> None:
        device = choose_device()

        def load() -> Forward:
            module = frozen_module(model, device)
            return lambda crops: module(crops.to(device))

        shape = crop_shape(model.manifest.geometry)
        super().__init__("torchscript", load, shape=shape, device=device, threads=threads)


class LiteBackend(TorchRunner):
    """Runs the bytes of a `.ptl` file that `lite_bytes` made, and nothing else of the model."""

    def __init__(self, data: bytes, threads: int | None = None) -> None:
        shape, device = lite_crop_shape(data), choose_device("cpu")
        super().__init__(
            "torchscript-lite", lambda: load_lite(data), shape=shape, device=device, threads=threads
        )

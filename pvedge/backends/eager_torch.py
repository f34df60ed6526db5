"""Eager torch in FP32: the PharmaVision paper's way to run a network, and the baseline for the others."""

from pvedge.backends.base import crop_shape
from pvedge.backends.torch_runner import Forward, TorchRunner
from pvedge.modelfile import Model
from pvedge.networks.hardware import choose_device
from pvedge.networks.scorer import restore_scorer


class TorchBackend(TorchRunner):
    """Runs a trained model's stored weights, on CUDA where there is one."""

    def __init__(self, model: Model, threads: int | None) -> None:
        device = choose_device()

        def load() -> Forward:
            scorer = restore_scorer(model).to(device)
            return lambda crops: scorer(crops.to(device))

        shape = crop_shape(model.manifest.geometry)
        super().__init__("torch", load, shape=shape, device=device, threads=threads)

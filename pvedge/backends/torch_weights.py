"""A trained model's stored weights on torch: at their fastest, or as the PharmaVision paper runs them."""

import torch

from pvedge.backends.base import crop_shape, graph_precision
from pvedge.backends.torch_cuda import Replays, in_half
from pvedge.backends.torch_runner import Forward, TorchRunner
from pvedge.model import Model
from pvedge.networks.hardware import choose_device
from pvedge.networks.scorer import restore_scorer


class TorchBackend(TorchRunner):
    """CUDA graphs on a GPU, in FP16 if the model is. Without one, eager FP32."""

    def __init__(self, model: Model, threads: int | None) -> None:
        device, precision = choose_device(), graph_precision(model)

        def load() -> Forward:
            scorer = restore_scorer(model).to(device)
            if device.type == "cpu":
                return scorer
            return Replays(in_half(scorer) if precision == "fp16" else scorer, device)

        shape = crop_shape(model.manifest.geometry)
        super().__init__("torch", load, shape=shape, device=device, threads=threads, precision=precision)

    @classmethod
    def accelerates(cls, precision: str) -> bool:
        return torch.cuda.is_available()


class EagerCudaBackend(TorchRunner):
    """The paper's baseline: one kernel launch after another, in FP32."""

    def __init__(self, model: Model, threads: int | None) -> None:
        device = choose_device("cuda")

        def load() -> Forward:
            scorer = restore_scorer(model).to(device)
            return lambda crops: scorer(crops.to(device))

        shape = crop_shape(model.manifest.geometry)
        super().__init__("torch-eager", load, shape=shape, device=device, threads=threads)

    @classmethod
    def obstacle(cls) -> str | None:
        if torch.cuda.is_available():
            return None
        return "torch finds no CUDA device; on a CPU the torch backend is eager already"

"""Eager torch in FP32: the PharmaVision paper's way to run a network, and the baseline for the others."""

import threading
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from numpy.typing import NDArray

from pvedge.backends.base import BackendInfo, Outputs
from pvedge.errors import BackendError, ModelError, first_line
from pvedge.modelfile import Model
from pvedge.networks.classifier import restore_classifier
from pvedge.networks.hardware import choose_device, device_name, torch_threads
from pvedge.networks.scorer import Scorer

# torch's thread count and TF32 switch belong to the process, so runs take turns across all instances.
_TURN = threading.Lock()


class TorchBackend:
    """Runs a trained model's stored weights, on CUDA where there is one."""

    def __init__(self, model: Model, threads: int | None) -> None:
        self._device = choose_device()
        self._threads = threads
        try:
            with _TURN, torch_threads(threads):
                scorer = Scorer(restore_classifier(model), model.self_test.crops)
            self._scorer: Scorer | None = scorer.to(self._device)
        except (ModelError, RuntimeError) as error:
            raise BackendError(f"torch cannot run: {first_line(error)}") from error
        self.info = BackendInfo("torch", device_name(self._device), "fp32", str(torch.__version__))

    @classmethod
    def obstacle(cls) -> str | None:
        return None

    @classmethod
    def accelerates(cls, precision: str) -> bool:
        return False  # It is a baseline.

    def run(self, crops: NDArray[np.uint8]) -> Outputs:
        scorer = self._scorer
        if scorer is None:
            raise BackendError("the torch backend is closed: open a new one")
        try:
            with _TURN, torch_threads(self._threads), self._true_fp32(), torch.inference_mode():
                outputs = scorer(torch.from_numpy(crops.copy()).to(self._device))
                return Outputs(*(output.cpu().numpy().copy() for output in outputs))
        except RuntimeError as error:
            raise BackendError(f"torch failed ({first_line(error)}): try another backend") from error

    def close(self) -> None:
        self._scorer = None

    def _true_fp32(self) -> AbstractContextManager[object]:
        # cuDNN's default, TF32, moves scores by about 1e-3.
        on_cuda = self._device.type == "cuda"
        return torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if on_cuda else nullcontext()

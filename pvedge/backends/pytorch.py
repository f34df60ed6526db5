"""The `torch` and `torch-eager` backends, which run a trained model's stored weights."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pvedge.backends.base import (
    GPU_BATCH,
    BackendInfo,
    Outputs,
    check_crops,
    closed_error,
    crop_shape,
    graph_precision,
)
from pvedge.errors import BackendError, ModelError, first_line
from pvedge.model import Model
from pvedge.networks.hardware import choose_device, device_name, torch_threads
from pvedge.networks.scorer import Scorer, restore_scorer

Forward = Callable[[Tensor], Sequence[Tensor]]

# torch's thread count and TF32 switch are process-wide, so runs are serialised across all instances.
_LOCK = threading.Lock()

_WARM_UP_RUNS = 3  # cuDNN and cuBLAS choose kernels and allocate at first, which a capture does not allow.


class TorchRunner:
    """Base of the torch backends. `load` gives a function from uint8 host crops to the three outputs."""

    def __init__(
        self,
        name: str,
        load: Callable[[], Forward],
        *,
        shape: tuple[int, ...],
        device: torch.device,
        threads: int | None,
        precision: str = "fp32",
    ) -> None:
        self._shape, self._device, self._threads = shape, device, threads
        self.info = BackendInfo(name, device_name(device), precision, str(torch.__version__))
        try:
            with _LOCK, torch_threads(threads), self._without_tf32():
                self._forward: Forward | None = load()
        except (ModelError, RuntimeError) as error:
            raise BackendError(f"{name} cannot run: {first_line(error)}") from error

    @classmethod
    def obstacle(cls) -> str | None:
        return None

    @classmethod
    def accelerates(cls, precision: str) -> bool:
        return False  # A baseline for `bench`.

    def run(self, crops: NDArray[np.uint8]) -> Outputs:
        forward = self._forward
        if forward is None:
            raise closed_error(self.info.name)
        check_crops(crops, self._shape)
        try:
            with _LOCK, torch_threads(self._threads), self._without_tf32(), torch.inference_mode():
                outputs = forward(torch.from_numpy(crops.copy()))
                return Outputs(*(output.cpu().numpy().copy() for output in outputs))
        except RuntimeError as error:
            raise BackendError(
                f"{self.info.name} failed ({first_line(error)}): try another backend"
            ) from error

    def close(self) -> None:
        self._forward = None

    def _without_tf32(self) -> AbstractContextManager[object]:
        return without_tf32() if self._device.type == "cuda" else nullcontext()


@contextmanager
def without_tf32() -> Iterator[None]:
    """Turn off cuDNN's default TF32, which moves scores by about 1e-3."""
    cudnn = torch.backends.cudnn
    # torch 2.9 brought a new switch. The old one raises once the host program has used the new.
    owner, name, off = (
        (cudnn.conv, "fp32_precision", "ieee") if hasattr(cudnn, "conv") else (cudnn, "allow_tf32", False)
    )
    before = getattr(owner, name)
    setattr(owner, name, off)
    try:
        yield
    finally:
        setattr(owner, name, before)


class TorchBackend(TorchRunner):
    """CUDA graphs on a GPU, in FP16 if the model is. Without one, eager FP32."""

    def __init__(self, model: Model, threads: int | None) -> None:
        device, precision = choose_device(), graph_precision(model)

        def load() -> Forward:
            scorer = restore_scorer(model).to(device)
            if device.type == "cpu":
                return scorer
            return CudaGraphRunner(to_half(scorer) if precision == "fp16" else scorer, device)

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


def to_half(scorer: Scorer) -> Forward:
    """The scorer with its convolutions and matrix products in FP16. Its outputs stay float32."""
    for layer in scorer.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.half()  # Once, or autocast would cast every weight on every run.
        if isinstance(layer, nn.Conv2d):
            # Tensor cores work on NHWC: cuDNN would otherwise transpose before and after every layer.
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(crops: Tensor) -> list[Tensor]:
        with torch.autocast(crops.device.type, torch.float16, cache_enabled=False):
            return [output.float() for output in scorer(crops)]

    return forward


@dataclass(frozen=True, eq=False)
class _CapturedGraph:
    graph: torch.cuda.CUDAGraph
    pinned: Tensor
    crops: Tensor
    outputs: tuple[Tensor, ...]


class CudaGraphRunner:
    """Runs `forward` as a CUDA graph, captured the first time that each batch size is seen."""

    def __init__(self, forward: Forward, device: torch.device) -> None:
        self._forward, self._device = forward, device
        self._captures: dict[int, _CapturedGraph] = {}
        # One pool is enough: the graphs never overlap, and each one's outputs are fetched at once.
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._stream.wait_stream(torch.cuda.current_stream(device))  # The weights may still be uploading.

    def __call__(self, crops: Tensor) -> list[Tensor]:
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            batches = [self._replay(batch) for batch in torch.split(crops, GPU_BATCH)]
        return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    def _replay(self, crops: Tensor) -> list[Tensor]:
        if len(crops) not in self._captures:
            self._captures[len(crops)] = self._capture(crops)
        capture = self._captures[len(crops)]
        capture.crops.copy_(capture.pinned.copy_(crops), non_blocking=True)
        capture.graph.replay()
        return [output.cpu() for output in capture.outputs]

    def _capture(self, example: Tensor) -> _CapturedGraph:
        crops, graph = example.to(self._device), torch.cuda.CUDAGraph()
        for _ in range(_WARM_UP_RUNS):
            self._forward(crops)
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream, capture_error_mode="thread_local"):
            outputs = tuple(self._forward(crops))
        return _CapturedGraph(graph, example.pin_memory(), crops, outputs)

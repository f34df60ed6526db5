"""Which device torch uses, at what precision, on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
import torch

from pvedge._internal.parallel import usable_cores
from pvedge.errors import BackendError

TrainingPrecision = Literal["fp32", "bf16", "fp16"]


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one. A device that is asked for by name works or raises."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if name not in ("auto", "cuda"):
        raise BackendError(f"there is no device named {name!r}: choose auto, cpu or cuda")
    if not torch.cuda.is_available():
        raise BackendError("torch finds no CUDA device: check the driver and torch's build, or use the cpu")
    return torch.device("cuda", torch.cuda.current_device())


def device_name(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"


def fastest_precision(device: torch.device) -> TrainingPrecision:
    """Mixed precision only where the hardware computes in it; emulated, it is slower than FP32."""
    if device.type == "cpu":
        return "bf16" if _has_avx512_bf16() else "fp32"  # Every CPU with AMX has it too.
    generation = torch.cuda.get_device_capability(device)[0]
    return "bf16" if generation >= 8 else "fp16" if generation == 7 else "fp32"


def _has_avx512_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cpu._is_avx512_bf16_supported()  # Older versions have no public way to ask.


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Set torch's thread count temporarily. None keeps the current one, capped at the CPU quota."""
    before = torch.get_num_threads()
    wanted = threads or min(before, usable_cores())
    if wanted == before:  # Setting it, even to the same number, empties oneDNN's cache of kernels.
        yield
        return
    torch.set_num_threads(wanted)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, stream: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators from `seed` and `stream`, and restore their state afterwards."""
    seed = int(np.random.SeedSequence([seed, stream]).generate_state(1)[0])
    on_cuda = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_cuda else []):
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            torch.cuda.manual_seed(seed)
        yield

"""The training loop that the networks share."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import click
import torch
from torch import Tensor, nn

from pvedge._internal.files import atomic_write
from pvedge.synthetic.fields import Rng

_POOL = 2500
_FIRST_SCENES = 300
_REPORT_EVERY = 250
_RATE = 3e-3

S = TypeVar("S")
T = TypeVar("T")


def pools(make: Callable[[], S]) -> Iterator[Sequence[S]]:
    """The latest scenes, with one more each time. Drawing a scene costs as much as training on many views."""
    pool = deque((make() for _ in range(_FIRST_SCENES)), maxlen=_POOL)
    while True:
        yield pool
        pool.append(make())


def batch(cut: Callable[[S], T | None], count: int, pool: Sequence[S], rng: Rng) -> list[T]:
    samples: list[T] = []
    while len(samples) < count:
        if sample := cut(pool[int(rng.integers(len(pool)))]):
            samples.append(sample)
    return samples


def fit(network: nn.Module, losses: Callable[[], dict[str, Tensor]], steps: int, checkpoint: Path) -> None:
    """Minimise the sum of `losses`, with a rate that falls linearly. It goes on from `checkpoint`, if any."""
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["weights"])
        done = saved["step"]
    optimiser, history = MuonWithAdamW(network.to(memory_format=torch.channels_last)), []
    for step in range(done + 1, steps + 1):
        named = losses()
        values = torch.stack(list(named.values()))
        optimiser.step(values.sum(), _RATE * min((step - done) / 100, 1.005 - step / steps))
        history.append(values.detach())
        if step % _REPORT_EVERY == 0 or step == steps:
            means = torch.stack(history[-_REPORT_EVERY:]).mean(dim=0).tolist()
            click.echo(f"step {step}: " + ", ".join(map("{} {:.3f}".format, named, means)))
            with atomic_write(checkpoint) as file:
                torch.save({"weights": network.state_dict(), "step": step}, file)


def load(network: nn.Module, checkpoint: Path) -> None:
    """Give `network` its trained weights, for inference."""
    network.load_state_dict(torch.load(checkpoint)["weights"])
    network.eval().requires_grad_(False)


class MuonWithAdamW:
    """Muon for the weight matrices, which needs about half of Adam's steps; AdamW for the rest."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._matrices = [each for each in network.parameters() if each.dim() > 1 and len(each) > 16]
        self._views = [nn.Parameter(_flat(each.data)) for each in self._matrices]
        others = [each for each in network.parameters() if each.dim() == 1 or len(each) <= 16]
        self._parts = [
            torch.optim.Muon(self._views, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.01, fused=True),
        ]

    def step(self, loss: Tensor, rate: float) -> None:
        self._network.zero_grad()
        torch.autograd.backward(loss)
        for view, matrix in zip(self._views, self._matrices, strict=True):
            view.grad = None if matrix.grad is None else _flat(matrix.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()


def _flat(weight: Tensor) -> Tensor:
    """A channels-last kernel as a matrix that shares its memory."""
    return weight.movedim(1, -1).view(len(weight), -1)

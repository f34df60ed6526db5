"""The optimiser's loop."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from pvedge._internal.parallel import ordered_map
from pvedge.errors import PvedgeError
from pvedge.imaging import Pixels
from pvedge.model.training import Epoch, Settings
from pvedge.networks.classifier import Classifier
from pvedge.networks.hardware import TrainingPrecision, seeded
from pvedge.training.distillation import ROUNDS, Teacher
from pvedge.training.examples import CropDataset
from pvedge.training.precision import mixed_precision
from pvedge.training.protocol import WEIGHT_DECAY, kept_epoch, rate_share
from pvedge.training.sampling import BatchSampler
from pvedge.training.scoring import bias_keys, score_epoch

_MEASURED_CROPS = 128  # For batch normalisation. With 64 the validation loss was higher.


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: TrainingPrecision
    threads: int


class Trainer:
    """Trains a classifier an epoch at a time, and keeps the best weights so far."""

    def __init__(
        self,
        classifier: Classifier,
        train: CropDataset,
        val: CropDataset,
        settings: Settings,
        hardware: Hardware,
        teacher: Teacher | None = None,
    ) -> None:
        self.settings = settings
        self.sampler = BatchSampler(
            train,
            settings.batch_size,
            settings.seed,
            even=not settings.paper,
            rounds=ROUNDS if teacher else 1,
        )
        self.teacher = teacher
        self.epochs: list[Epoch] = []
        self._val = val
        self.hardware = hardware
        self._classifier = classifier.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = torch.optim.Adam(
            classifier.parameters(), settings.learning_rate, weight_decay=WEIGHT_DECAY, fused=True
        )
        self._scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")
        self._kept: dict[str, Tensor] = {}
        self._shifted_keys = [] if settings.paper else bias_keys(classifier)
        self.measures_statistics = not settings.paper and any(
            key.endswith("running_mean") for key in classifier.state_dict()
        )

    def run_epoch(self, advance: Callable[[], None]) -> Epoch:
        """Train and validate once, calling `advance` after each step."""
        number, steps, hardware = len(self.epochs), self.sampler.steps_per_epoch, self.hardware
        # Augmenting is a small part of a step on a CPU, but several threads' work beside a GPU.
        loaders = hardware.threads if hardware.device.type == "cuda" else 1
        total = 0.0
        self._classifier.train()
        with seeded(self.settings.seed, number + 1, hardware.device):
            for step, batch in enumerate(
                ordered_map(self.sampler.load, self.sampler.batches(number), loaders)
            ):
                total += self._step(
                    *batch, rate_share(number * steps + step, steps, self.settings.max_epochs)
                )
                advance()
            if self.measures_statistics:
                self._measure_statistics()
        self.epochs.append(self._validate(total / steps))
        if kept_epoch(self.epochs, self.settings) == len(self.epochs):
            self._kept = copy.deepcopy(self._classifier.state_dict())
            for key in self._shifted_keys:
                self._kept[key][0] -= self.epochs[-1].shift
        return self.epochs[-1]

    def kept_classifier(self) -> Classifier:
        """End the run: the classifier with the kept epoch's weights, on the CPU."""
        self._classifier.load_state_dict(self._kept)
        self._optimiser.zero_grad()
        self._optimiser.state.clear()
        classifier: Classifier = self._classifier.to("cpu", memory_format=torch.contiguous_format)
        return classifier

    def state(self) -> dict[str, Any]:
        """All that the next epoch depends on, as tensors and plain values."""
        return {
            "epochs": msgspec.to_builtins(self.epochs),
            "classifier": self._classifier.state_dict(),
            "kept": self._kept,
            "optimiser": self._optimiser.state_dict(),
            "scaler": self._scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.epochs = msgspec.convert(state["epochs"], list[Epoch])
        self._classifier.load_state_dict(state["classifier"])
        self._kept = state["kept"]
        self._optimiser.load_state_dict(state["optimiser"])
        self._scaler.load_state_dict(state["scaler"])

    def _step(self, crops: Pixels, targets: NDArray[np.bool_], share: float) -> float:
        device = self.hardware.device
        self._optimiser.param_groups[0]["lr"] = share * self.settings.learning_rate
        self._optimiser.zero_grad()
        with mixed_precision(self._classifier, device, self.hardware.precision):
            logits = self._classifier(torch.from_numpy(crops).to(device))
        losses = self._losses(logits.float(), torch.from_numpy(targets).to(device))
        if self.teacher:
            losses = self.teacher.blend(losses, crops, self._classifier.log_odds(logits.float()))
        loss = losses.mean()
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return self._finite(loss.item())

    def _losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        if not self._classifier.network.multi_label:
            return functional.cross_entropy(logits, targets.float(), reduction="none")
        each = functional.binary_cross_entropy_with_logits(logits, targets.float(), reduction="none")
        # The defect score's loss weighs as much as those of all the defect kinds together.
        return each[:, 0] + each[:, 1:].mean(1)

    def _measure_statistics(self) -> None:
        """Batch normalisation's running means trail the weights by some ten steps.

        Tablets are so alike that this lag outweighs a defect, and moves every score from epoch to epoch.
        """
        device, count = self.hardware.device, math.ceil(_MEASURED_CROPS / self.settings.batch_size)
        batches = (torch.from_numpy(self.sampler.load(items)[0]) for items in self.sampler.batches(0)[:count])
        with mixed_precision(self._classifier, device, self.hardware.precision):
            update_bn(batches, self._classifier, device)

    @torch.no_grad()
    def _validate(self, training_loss: float) -> Epoch:
        """In FP32, so that the scores are those that the graph will give."""
        classifier, val, size = self._classifier.eval(), self._val, self.settings.batch_size
        batches = (val.crops(range(start, min(start + size, len(val)))) for start in range(0, len(val), size))
        logits = torch.cat([classifier(torch.from_numpy(each).to(self.hardware.device)) for each in batches])
        log_odds = classifier.log_odds(logits.double()).cpu().numpy()
        epoch = score_epoch(training_loss, log_odds, val.defective, shifted=bool(self._shifted_keys))
        self._finite(epoch.validation_loss)
        return epoch

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            cure = "lower --learning-rate" + ("" if self.hardware.precision == "fp32" else ", or give --fp32")
            raise PvedgeError(
                f"training diverged in epoch {len(self.epochs) + 1} (the loss is {loss}): {cure}"
            )
        return loss

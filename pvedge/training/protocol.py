"""The PharmaVision protocol's fixed numbers and rules."""

import math
from collections.abc import Sequence

from pvedge.model.training import Epoch, Settings

PAPER = Settings()
WEIGHT_DECAY = 1e-4
FINAL_RATE_SHARE = 0.01
PATIENCE_EPOCHS = 15
_LEAST_GAIN = 0.001  # The validation loss keeps falling slightly after every photo is right.


def rate_share(step: int, steps_per_epoch: int, max_epochs: int) -> float:
    """The share of the learning rate at a step from 0: one epoch of linear warm-up, then a cosine to 1%."""
    done = step + 1
    if done <= steps_per_epoch:
        return done / steps_per_epoch
    angle = math.pi * (done - steps_per_epoch) / (steps_per_epoch * (max_epochs - 1))
    return FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * (1 + math.cos(angle)) / 2


def kept_epoch(epochs: Sequence[Epoch], settings: Settings) -> int:
    """The epoch, from 1, whose weights are kept: the first of the best."""
    merits = [_merit(epoch, settings) for epoch in epochs]
    return 1 + merits.index(max(merits))


def is_finished(epochs: Sequence[Epoch], settings: Settings) -> bool:
    """Whether the epoch limit is reached, or the patience has run out."""
    best, since_gain = -math.inf, 0
    for epoch in epochs:
        merit = _merit(epoch, settings)
        gains = merit > best + (0 if settings.paper else _LEAST_GAIN)
        best, since_gain = (merit, 0) if gains else (best, since_gain + 1)
    return len(epochs) >= settings.max_epochs or since_gain >= PATIENCE_EPOCHS


def _merit(epoch: Epoch, settings: Settings) -> float:
    # A barely trained network scores everything between 0.3 and 0.6. At 0.40 that gives full recall and
    # so wins on F2, while hardly a good tablet passes. The Brier score penalises that, and has no ties.
    return epoch.f2 if settings.paper else -epoch.validation_loss

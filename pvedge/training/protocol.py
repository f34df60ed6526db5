"""The PharmaVision protocol's fixed numbers and rules."""

import math
from collections.abc import Sequence

from pvedge.modelfile.training import Epoch, Settings

PAPER = Settings()
WEIGHT_DECAY = 1e-4
FINAL_RATE_SHARE = 0.01
PATIENCE_EPOCHS = 15


def rate_share(step: int, steps_per_epoch: int, max_epochs: int) -> float:
    """The share of the learning rate at a step from 0: one epoch of linear warm-up, then a cosine to 1%."""
    done = step + 1
    if done <= steps_per_epoch:
        return done / steps_per_epoch
    angle = math.pi * (done - steps_per_epoch) / (steps_per_epoch * (max_epochs - 1))
    return FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * (1 + math.cos(angle)) / 2


def kept_epoch(epochs: Sequence[Epoch], settings: Settings) -> int:
    """The epoch, from 1, whose weights are kept. Few photos give many ties; the paper keeps the first."""

    def rank(index: int) -> tuple[tuple[bool, float], float]:
        epoch = epochs[index]
        return _merit(epoch, settings), 0 if settings.paper else -epoch.validation_loss

    return 1 + max(range(len(epochs)), key=rank)


def is_finished(epochs: Sequence[Epoch], settings: Settings) -> bool:
    """Whether to stop. A lower loss alone is no gain: it can creep down for ever."""
    if not epochs:
        return False
    merits = [_merit(epoch, settings) for epoch in epochs]
    since_gain = len(merits) - 1 - merits.index(max(merits))
    return len(epochs) >= settings.max_epochs or since_gain >= PATIENCE_EPOCHS


def _merit(epoch: Epoch, settings: Settings) -> tuple[bool, float]:
    # An untrained network scores everything near 0.5, which is `defective` at 0.40. That earns an F2 of 0.83
    # on balanced photos, more than a network that catches 79% of the defects and rejects nothing.
    useful = epoch.false_rejects <= 0.5 <= epoch.recall
    return useful or settings.paper, epoch.f2

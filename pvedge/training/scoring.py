"""Validation metrics, and the log-odds shift (a bias calibration) with the best Brier score.

A network that has learnt its training defects by heart is less sure of new ones, so on few photos it ranks
them well and still scores half of them under 0.40.
"""

import numpy as np
from numpy.typing import NDArray

from pvedge.evaluation.statistics import Counts
from pvedge.model import PAPER_THRESHOLDS
from pvedge.model.training import Epoch
from pvedge.networks.catalogue import find_architecture
from pvedge.networks.classifier import Classifier, last_layers

# In log-odds. None is negative: a few blatant validation defects must not lower the scores of subtle ones.
_SHIFTS = np.arange(61) / 10


def bias_keys(classifier: Classifier) -> list[str]:
    """The last layers' biases in the classifier's state. Lowering their first entries raises the score."""
    layers = last_layers(find_architecture(classifier.network.architecture), classifier.backbone)
    return [key for layer in layers if (key := f"backbone.{layer}bias") in classifier.state_dict()]


def score_epoch(
    training_loss: float, log_odds: NDArray[np.float64], defective: NDArray[np.bool_], *, shifted: bool
) -> Epoch:
    """The figures of validation crops with these `log_odds` of a defect."""
    shifts = _SHIFTS if shifted else _SHIFTS[:1]
    scores = (1 + np.tanh((log_odds + shifts[:, None]) / 2)) / 2  # A sigmoid that cannot overflow.
    briers = (((1 - scores[:, defective]) ** 2).mean(1) + (scores[:, ~defective] ** 2).mean(1)) / 2
    best = briers.argmin()
    counts = Counts.of(scores[best] >= PAPER_THRESHOLDS.defective, defective)
    return Epoch(
        training_loss=training_loss,
        validation_loss=float(briers[best]),
        recall=counts.tp / counts.positives,
        false_rejects=counts.fp / counts.negatives,
        f2=counts.f_score(2),
        shift=float(shifts[best]),
    )

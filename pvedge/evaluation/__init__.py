"""Measuring shipped models on labelled photos, and choosing their thresholds."""

from pvedge.evaluation.api import evaluate
from pvedge.evaluation.predictions import write_predictions
from pvedge.evaluation.results import Evaluation, Run
from pvedge.evaluation.setting import set_threshold
from pvedge.evaluation.thresholding import ThresholdChoice, choose_threshold

__all__ = [
    "Evaluation",
    "Run",
    "ThresholdChoice",
    "choose_threshold",
    "evaluate",
    "set_threshold",
    "write_predictions",
]

"""Metrics with their intervals, and tests between models. Defective is the positive class."""

from pvedge.evaluation.statistics.counts import ConfusionMatrix, Counts, macro_f1
from pvedge.evaluation.statistics.intervals import (
    Estimate,
    exact_lower_bound,
    exact_upper_bound,
    more_needed,
    proves,
    wilson,
)
from pvedge.evaluation.statistics.paired import Comparison, compare, holm, mcnemar
from pvedge.evaluation.statistics.ranking import Curve, auroc, curve

__all__ = [
    "Comparison",
    "ConfusionMatrix",
    "Counts",
    "Curve",
    "Estimate",
    "auroc",
    "compare",
    "curve",
    "exact_lower_bound",
    "exact_upper_bound",
    "holm",
    "macro_f1",
    "mcnemar",
    "more_needed",
    "proves",
    "wilson",
]

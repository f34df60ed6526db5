"""Metrics with their intervals, and tests between models. Defective is the positive class."""

from pvedge.evaluation.statistics.bounds import exact_lower_bound, exact_upper_bound, more_needed, proves
from pvedge.evaluation.statistics.confusion import Confusion, macro_f1
from pvedge.evaluation.statistics.counts import Counts
from pvedge.evaluation.statistics.estimates import Estimate, wilson
from pvedge.evaluation.statistics.paired import Comparison, compare, holm, mcnemar
from pvedge.evaluation.statistics.ranking import Curve, auroc, curve

__all__ = [
    "Comparison",
    "Confusion",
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

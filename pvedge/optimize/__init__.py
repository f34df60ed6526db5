"""The fastest way to run a model on this device that keeps its verdicts."""

from pvedge.optimize.api import Optimized, optimize_model
from pvedge.optimize.contest import Entry

__all__ = ["Entry", "Optimized", "optimize_model"]

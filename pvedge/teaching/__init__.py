"""Learning what a product looks like from its tablets alone."""

from pvedge.teaching.api import TeachingResult, teach
from pvedge.teaching.screening import screen

__all__ = ["TeachingResult", "screen", "teach"]

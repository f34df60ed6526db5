"""Learning what a product looks like from its tablets alone."""

from pvedge.teaching.api import Lesson, teach
from pvedge.teaching.screening import screen

__all__ = ["Lesson", "screen", "teach"]

"""Finding the tablets in a photo, and judging whether each was photographed well enough."""

from pvedge.locating.detection import Detection
from pvedge.locating.locator import Locator, embedded_graphs
from pvedge.locating.quality import retake_reason

__all__ = ["Detection", "Locator", "embedded_graphs", "retake_reason"]

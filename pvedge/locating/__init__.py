"""Finding the tablets in a photo, and judging whether each was photographed well enough."""

from pvedge.locating.detection import Detection, retake_reason
from pvedge.locating.locator import Locator
from pvedge.model.embedded import embedded_graphs

__all__ = ["Detection", "Locator", "embedded_graphs", "retake_reason"]

"""Classifiers by the PharmaVision protocol: trained here, or imported. torch loads only when one is made."""

from pvedge.training.api import import_checkpoint, train
from pvedge.training.job import TrainingResult

__all__ = ["TrainingResult", "import_checkpoint", "train"]

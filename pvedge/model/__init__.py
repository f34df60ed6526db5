"""The `.pvedge` file: what a model holds, and how it is stored."""

from pvedge.model.archive import load_model, save_model
from pvedge.model.embedded import LOCATOR_GRAPHS, embedded_graphs
from pvedge.model.manifest import (
    FORMAT_VERSION,
    PAPER_THRESHOLDS,
    Geometry,
    Limits,
    Manifest,
    SeenImage,
    Thresholds,
    library_versions,
)
from pvedge.model.model import Model, SelfTest

__all__ = [
    "FORMAT_VERSION",
    "LOCATOR_GRAPHS",
    "PAPER_THRESHOLDS",
    "Geometry",
    "Limits",
    "Manifest",
    "Model",
    "SeenImage",
    "SelfTest",
    "Thresholds",
    "embedded_graphs",
    "library_versions",
    "load_model",
    "save_model",
]

"""Artefacts for other runtimes and devices. Each passes the gate, or is not written."""

from pvedge.export.api import Export, export_model
from pvedge.export.registry import TARGETS

__all__ = ["TARGETS", "Export", "export_model"]

"""An evaluation as one self-contained HTML file."""

from pvedge.evaluation.report.writing import write_report

__all__ = ["write_report"]

"""Inspect pharmaceutical tablets on edge devices: from a phone photo to a verdict.

Each name is imported on first use, so that `import pvedge` loads neither torch nor a backend.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pvedge.errors import PvedgeError

if TYPE_CHECKING:
    from pvedge.deploy.benchmark import benchmark as benchmark
    from pvedge.deploy.export import export_model as export_model
    from pvedge.deploy.optimize import optimize_model as optimize_model
    from pvedge.evaluation import choose_threshold as choose_threshold
    from pvedge.evaluation import evaluate as evaluate
    from pvedge.evaluation import set_threshold as set_threshold
    from pvedge.evaluation import write_predictions as write_predictions
    from pvedge.evaluation.report import write_report as write_report
    from pvedge.imaging import Frame as Frame
    from pvedge.imaging import read_image as read_image
    from pvedge.inspector import Inspector as Inspector
    from pvedge.locating.api import locate as locate
    from pvedge.locating.options import PhotoOptions as PhotoOptions
    from pvedge.results.annotation import annotate as annotate
    from pvedge.results.description import describe as describe
    from pvedge.results.result import Result as Result
    from pvedge.results.result import Tablet as Tablet
    from pvedge.station.log import InspectionLog as InspectionLog
    from pvedge.station.records import Record as Record
    from pvedge.station.station import Station as Station
    from pvedge.teaching import screen as screen
    from pvedge.teaching import teach as teach
    from pvedge.training import import_checkpoint as import_checkpoint
    from pvedge.training import train as train

# ONNX Runtime reports to Microsoft as it is imported, before its own switch can be called.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "Frame": "imaging",
    "InspectionLog": "station.log",
    "Inspector": "inspector",
    "PhotoOptions": "locating.options",
    "Record": "station.records",
    "Result": "results.result",
    "Station": "station.station",
    "Tablet": "results.result",
    "annotate": "results.annotation",
    "benchmark": "deploy.benchmark",
    "choose_threshold": "evaluation",
    "describe": "results.description",
    "evaluate": "evaluation",
    "export_model": "deploy.export",
    "import_checkpoint": "training",
    "locate": "locating.api",
    "optimize_model": "deploy.optimize",
    "read_image": "imaging",
    "screen": "teaching",
    "set_threshold": "evaluation",
    "teach": "teaching",
    "train": "training",
    "write_predictions": "evaluation",
    "write_report": "evaluation.report",
}

__all__ = ["PvedgeError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("pvedge")
    if name not in _HOMES:
        raise AttributeError(f"module 'pvedge' has no attribute {name!r}")
    return getattr(import_module(f"pvedge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

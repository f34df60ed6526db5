"""Running all of a model's graphs on located tablets."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.backends import Outputs, needs_weights, open_backend
from pvedge.imaging import Photo, Pixels
from pvedge.locating.crops import Roi
from pvedge.locating.measures import Measures, Meter
from pvedge.model import Model


@dataclass(frozen=True, eq=False)
class TabletInputs:
    """One tablet's inputs."""

    roi: Roi
    crop: Pixels
    detector_crop: Pixels | None
    measures: Measures
    """Empty if nothing was located, or the model has no operating range."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """One tablet's inputs, and what the graphs made of them."""

    inputs: TabletInputs
    score: float
    heat: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None
    anomaly_score: float | None
    """A classifier's good-only detector gives this, and the next."""
    anomaly_heat: NDArray[np.float32] | None


class Predictor:
    """A model's graph, its detector and its meter. Thread-safe."""

    def __init__(self, model: Model, backend: str, threads: int | None, *, measuring: bool) -> None:
        self._manifest = model.manifest
        self._meter = Meter(model.measures) if measuring else None
        with ExitStack() as stack:
            self.backend = open_backend(model, backend, threads=threads)
            stack.callback(self.backend.close)
            self._detector = None
            if detector := model.detector_model():
                # The detector is only a graph, which the backends on torch cannot run.
                name = "onnxruntime" if needs_weights(self.backend.info.name) else self.backend.info.name
                self._detector = open_backend(detector, name, threads=threads)
                stack.callback(self._detector.close)
            self.close = stack.pop_all().close

    def crop(self, photo: Photo, roi: Roi) -> TabletInputs:
        """The picture is measured on the good-only crop, which every model frames alike."""
        manifest = self._manifest
        geometry = manifest.detector.geometry if manifest.detector else manifest.geometry
        pixels = roi.sample(photo, geometry)
        detection, crop = roi.detection, roi.masked(pixels, geometry)
        measures = (
            self._meter.measure(photo, detection, pixels, roi.light) if self._meter and detection else {}
        )
        if manifest.detector:
            return TabletInputs(roi, roi.crop(photo, manifest.geometry), crop, measures)
        return TabletInputs(roi, crop, None, measures)

    def score(self, batch: Sequence[TabletInputs]) -> list[Prediction]:
        outputs, anomalies = self.backend.run(np.stack([each.crop for each in batch])), None
        if self._detector:
            crops = [each.detector_crop for each in batch if each.detector_crop is not None]
            anomalies = self._detector.run(np.stack(crops))
        return [_prediction(each, index, outputs, anomalies) for index, each in enumerate(batch)]


def _prediction(inputs: TabletInputs, index: int, outputs: Outputs, anomalies: Outputs | None) -> Prediction:
    return Prediction(
        inputs,
        float(outputs.score[index]),
        outputs.heat[index].copy(),
        None if outputs.probabilities is None else outputs.probabilities[index],
        float(anomalies.score[index]) if anomalies else None,
        anomalies.heat[index] if anomalies else None,
    )

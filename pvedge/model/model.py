"""A model in memory."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from pvedge.model.manifest import Manifest, Thresholds
from pvedge.model.rig import RIG_GRAPHS


@dataclass(frozen=True, eq=False)
class SelfTest:
    """Crops, and the scores that they had where the model was made."""

    crops: NDArray[np.uint8] = field(repr=False)
    scores: tuple[float, ...]

    @classmethod
    def choose(cls, crops: NDArray[np.uint8], scores: NDArray[np.floating], threshold: float) -> "SelfTest":
        """The lowest and highest scoring crops, and the one nearest the threshold, where drift shows most."""
        chosen = sorted(
            {int(scores.argmin()), int(np.abs(scores - threshold).argmin()), int(scores.argmax())}
        )
        return cls(crops[chosen], tuple(scores[chosen].tolist()))


@dataclass(frozen=True, eq=False)
class DetectorGraph:
    """The graph of a classifier's good-only detector. It has a taught model's signature, and stays FP32."""

    graph: bytes = field(repr=False)
    self_test: SelfTest


@dataclass(frozen=True, eq=False)
class Model:
    """The contents of a model file.

    `graph` is ONNX. It takes `crops` (N x H x W x 3, uint8 RGB) and gives `score` (N), `heat` (N x h x w, on
    the scale of the score) and, for a classifier, `probabilities` (N x labels).
    """

    manifest: Manifest
    graph: bytes = field(repr=False)
    locator: Mapping[str, bytes] = field(repr=False)
    self_test: SelfTest
    weights: bytes | None = field(default=None, repr=False)
    """safetensors, for a trained model that was loaded with them."""
    measures: bytes | None = field(default=None, repr=False)
    """The graph whose outputs the manifest's operating range bounds."""
    detector: DetectorGraph | None = None

    def __post_init__(self) -> None:
        if (self.manifest.detector is None) != (self.detector is None):
            raise ValueError("its detector is incomplete")
        if self.manifest.operating_range and not self.measures:
            raise ValueError("its operating range lacks the graph that measures it")
        if self.manifest.rig and not set(RIG_GRAPHS) <= set(self.locator):
            raise ValueError("its rig lacks the graphs that hold the background")
        # However a model is loaded or changed, it holds no evidence that was measured on another.
        current = tuple(each for each in self.manifest.evidence if each.digest == self.digest)
        if current != self.manifest.evidence:
            object.__setattr__(self, "manifest", msgspec.structs.replace(self.manifest, evidence=current))
        migration = self.manifest.migration
        if migration and migration.evidence and migration.digest != self.digest:
            migration = msgspec.structs.replace(migration, evidence=())
            object.__setattr__(self, "manifest", msgspec.structs.replace(self.manifest, migration=migration))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything that decides a verdict."""
        manifest, thresholds = self.manifest, self.manifest.thresholds
        graphs = [hashlib.sha256(graph).hexdigest() for graph in (self.graph, *self._locator_graphs())]
        rules = (manifest.geometry, manifest.limits, thresholds.defective, thresholds.review)
        margin = () if manifest.recheck_margin is None else (manifest.recheck_margin,)
        deciders = (graphs, manifest.precision, *rules, *margin)
        return hashlib.sha256(msgspec.json.encode((*deciders, *self._checks()), order="sorted")).hexdigest()

    def detector_model(self) -> "Model | None":
        """The detector as a taught model of its own, for a backend to run."""
        record, detector = self.manifest.detector, self.detector
        if record is None or detector is None:
            return None
        manifest = Manifest(
            kind="taught",
            labels=(),
            geometry=record.geometry,
            thresholds=Thresholds(
                defective=1.0, review=record.threshold, origin="a classifier's normal photos"
            ),
            limits=self.manifest.limits,
            precision="fp32",
            versions=self.manifest.versions,
        )
        return Model(manifest, detector.graph, self.locator, detector.self_test)

    def _checks(self) -> Iterator[object]:
        if (limits := self.manifest.operating_range) and self.measures:
            graph = hashlib.sha256(self.measures).hexdigest()
            yield graph, limits.bounds, limits.usual, limits.colour, limits.size_tolerance
        if (record := self.manifest.detector) and self.detector:
            yield hashlib.sha256(self.detector.graph).hexdigest(), record.geometry, record.threshold
        if self.manifest.rig:
            yield self.manifest.rig

    def _locator_graphs(self) -> list[bytes]:
        return [self.locator[name] for name in sorted(self.locator)]

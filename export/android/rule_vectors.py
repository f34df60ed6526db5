"""Reference vectors for the decision: made-up scores and measures, on both sides of every bound and rule."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from export.android.vector_folder import Vector, VectorFolder
from pvedge.deploy.candidates import amended
from pvedge.imaging import Window
from pvedge.locating.crops import Roi
from pvedge.locating.detection import Detection
from pvedge.locating.measures import _LEAST_CHROMA_LEVELS, embedded_measures_graph
from pvedge.locating.neighbours import _GROUP_JUMP, _OUTLINE_ERROR_PX, LEAST_SIZE_TOLERANCE
from pvedge.model import Geometry, Manifest, Model, Thresholds
from pvedge.model.manifest import Detector
from pvedge.model.model import DetectorGraph, SelfTest
from pvedge.model.operating_range import Bounds, OperatingRange
from pvedge.results.judging.predictor import Prediction, TabletInputs
from pvedge.results.judging.rules import Rules
from pvedge.results.judging.tablet import _EDGE_FROM, _LOCAL_SHARE, _OTHER_SHAPE, _WHOLE_LEAD

# Several of these lie halfway between two printed figures, where languages round differently.
THRESHOLDS = Thresholds(defective=0.615, review=0.375, origin="a reference vector")
DETECTOR = Detector(
    geometry=Geometry(width=32, height=16, framing="stretched", margin=0.3), threshold=0.345, good_tablets=1
)
RANGE = OperatingRange(
    bounds={
        "length_px": Bounds(76.5, 295.5),
        "brightness": Bounds(0.125, 0.735),
        "red": Bounds(1.2, 1.5),
        "blue": Bounds(0.85, 0.95),
        "blockiness": Bounds(high=1.2),
        "sharpness": Bounds(50),
        "focus_x": Bounds(0.1),
        "focus_y": Bounds(0.12),
        "grain": Bounds(0.2, 0.9),
    },
    usual={
        "elongation": Bounds(1.6, 1.9),
        "shade": Bounds(2, 3),
        "red": Bounds(1.25, 1.45),
        "blue": Bounds(0.8, 1),
        "table_brightness": Bounds(0.24, 0.3),
        "table_red": Bounds(0.85, 0.93),
        "table_blue": Bounds(1.2, 1.35),
    },
    colour=True,
    size_tolerance=LEAST_SIZE_TOLERANCE,
    origin="a reference vector",
)
RIG_USUAL = {"length_px": Bounds(120, 190), "rig_brightness": Bounds(0.35, 0.5)}
LABELS = ("normal", "defective", "chip", "stain")

_GOOD = {
    name: (bounds.low + (bounds.high or 3 * bounds.low)) / 2
    for name, bounds in (RIG_USUAL | RANGE.usual | RANGE.bounds).items()
} | {"chroma": 20.0}
_OTHER_TABLE = {"table_brightness": 0.5}
_SCORES = 0.1, 0.5, 0.9
_GRID = 4, 5
_EPSILON = 1e-9  # Wider than the last digits in which two libraries' logarithms and cosines differ.


def rule_vectors(base: Model, folder: VectorFolder) -> Iterator[Vector]:
    """For each kind of model, photos of made-up tablets and their decisions. The graphs are never run."""
    for model in _models(base):
        manifest = model.manifest
        rules, tablets = Rules(manifest, manifest.operating_range), _Tablets(manifest)
        photos = [*([each] for each in tablets.singles()), *tablets.trays()]
        yield {"model": folder.model(model), "photos": [_photo(rules, each) for each in photos]}


def _models(base: Model) -> Iterator[Model]:
    def model(labels: tuple[str, ...], limits: OperatingRange | None, detector: Detector | None) -> Model:
        fields = {"kind": "trained" if labels else "taught", "labels": labels, "thresholds": THRESHOLDS}
        manifest = changed(base.manifest, **fields, operating_range=limits, detector=detector, baseline=None)
        crop = np.zeros((1, DETECTOR.geometry.height, DETECTOR.geometry.width, 3), np.uint8)
        graph = DetectorGraph(base.graph, SelfTest(crop, (0.0,))) if detector else None
        return replace(base, manifest=manifest, measures=embedded_measures_graph(), detector=graph)

    taught = model((), RANGE, None)
    yield taught
    yield amended(taught, operating_range=changed(RANGE, usual={}, colour=False, size_tolerance=0.3))
    yield amended(taught, operating_range=changed(RANGE, usual=RANGE.usual | RIG_USUAL))
    yield amended(taught, operating_range=None)
    yield model(LABELS, RANGE, DETECTOR)
    yield model(LABELS[:2], None, None)


def _photo(rules: Rules, tablets: Sequence[Prediction]) -> list[Vector]:
    decisions = rules.decide(tablets)
    return [
        _inputs(each, rules.manifest) | one._asdict() for each, one in zip(tablets, decisions, strict=True)
    ]


def _inputs(tablet: Prediction, manifest: Manifest) -> Vector:
    def heat(cells: np.ndarray | None, geometry: Geometry) -> Vector:
        return {"window": astuple(roi.window(geometry)), "cells": cells}

    roi, anomaly = tablet.inputs.roi, None
    if manifest.detector:
        anomaly = {"score": tablet.anomaly_score, "heat": heat(tablet.anomaly_heat, DETECTOR.geometry)}
    return {
        "detection": roi.detection,
        "measures": tablet.inputs.measures,
        "score": tablet.score,
        "heat": heat(tablet.heat, manifest.geometry),
        "probabilities": [] if tablet.probabilities is None else tablet.probabilities,
        "anomaly": anomaly,
    }


def _around(edge: float) -> tuple[float, ...]:
    return math.nextafter(edge, -math.inf), edge, math.nextafter(edge, math.inf), math.nan


def _ends(bounds: Bounds) -> list[float]:
    return [value for end in (bounds.low, bounds.high) if end for value in _around(end)]


def _with(detection: Detection, **fields: Any) -> Detection:
    return replace(detection, **fields)


def _heat(peak: float | np.floating, hot_cells: int = 1, start: int = 0) -> np.ndarray:
    cells = np.zeros(math.prod(_GRID), np.float32)
    cells[:hot_cells] = peak
    return np.roll(cells, start).reshape(_GRID)


def _oval(length_px: float = 130, x: float = 200, y: float = 150, angle_deg: float = 0) -> Detection:
    """A sound picture of a whole tablet."""
    turns = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    points = (np.cos(turns) + 0.6j * np.sin(turns)) * length_px / 2 * np.exp(1j * math.radians(angle_deg))
    outline = np.stack([x + points.real, y + points.imag], axis=1).astype(np.float32)
    box = tuple(map(round, np.concatenate([outline.min(axis=0), outline.max(axis=0)]).tolist()))
    window = Window(x, y, length_px, 0.6 * length_px, angle_deg)
    return Detection(box, outline, window, 1, 0, cut=False, sharpness=1e6, brightness=1, blown_out=0)


class _Tablets:
    """Tablets that are good but for what is named."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest

    def singles(self) -> Iterator[Prediction]:
        yield from self._at_the_limits()
        yield from self._at_the_thresholds()
        yield from self._by_heat()
        yield from self._by_place()
        if self._manifest.operating_range:
            yield from self._at_the_bounds()
            yield from self._with_several_faults()

    def trays(self) -> Iterator[list[Prediction]]:
        limits, rng = self._manifest.operating_range or RANGE, random.Random(0)

        def row(*lengths_px: float) -> list[Prediction]:
            return [self._tablet(detection=_oval(px, x=300 * place)) for place, px in enumerate(lengths_px)]

        for sign, epsilon in product((1, -1), (_EPSILON, -_EPSILON)):
            odd = 130 * math.exp(sign * limits.size_tolerance + epsilon)
            yield from (row(odd, *[130] * others) for others in (1, 2, 3))
            # For so small a tablet the error of its outline is the wider tolerance.
            yield row(16, *[16 * math.exp(sign * _OUTLINE_ERROR_PX / 16 + epsilon)] * 2)
        yield row(*[130] * 3, *[200] * 6)  # Only the near ones count.
        for epsilon, count in product(
            (_EPSILON, -_EPSILON), (4, 5)
        ):  # Two groups, each of which agrees with itself.
            yield row(*[130] * 4, *[130 * math.exp(_GROUP_JUMP * limits.size_tolerance + epsilon)] * count)
        for fault in ({"cut": True}, {"fragment": 1}, {"overlap": 1}):
            yield [*row(130), self._tablet(detection=replace(_oval(200), **fault))]
        yield [*row(130), self._tablet(detection=_oval(200), elongation=3)]
        # A wrong format is the frame's, and a tablet of the product's colour rules it out.
        formats: tuple[dict[str, Any], ...] = (
            {},
            {"chroma": 0.0},
            {"red": _GOOD["blue"], "blue": _GOOD["red"]},
        )
        objects = _oval(), replace(_oval(), confidence=0), replace(_oval(), fragment=1)
        kinds = [self._tablet(detection=each, **colour) for each, colour in product(objects, formats)]
        yield from ([one, replace(other)] for one, other in product(kinds, repeat=2))
        for count in range(2, 12):
            places = [(rng.choice((90, 125, 130, 180)), *rng.sample(range(999), 2)) for _ in range(count)]
            yield [self._tablet(rng.choice(_SCORES), detection=_oval(*place)) for place in places]

    def _tablet(
        self,
        score: float = 0.1,
        *,
        detection: Detection | None = None,
        heat: np.ndarray | None = None,
        anomaly: float = 0.1,
        anomaly_heat: np.ndarray | None = None,
        likeliest: int = 1,
        **measures: float,
    ) -> Prediction:
        manifest, detection = self._manifest, detection or _oval()
        measures = _GOOD | measures if manifest.operating_range else {}
        inputs = TabletInputs(
            Roi(detection.box, detection, declared=False), np.zeros(0, np.uint8), None, measures
        )
        heat = _heat(score) if heat is None else heat
        probabilities = (
            np.array(np.arange(len(manifest.labels)) == likeliest, np.float32) if manifest.labels else None
        )
        anomalies = anomaly, _heat(anomaly, start=7) if anomaly_heat is None else anomaly_heat
        return Prediction(
            inputs, score, heat, probabilities, *(anomalies if manifest.detector else (None, None))
        )

    def _at_the_limits(self) -> Iterator[Prediction]:
        scores = 0.0, *_around(THRESHOLDS.review), *_around(THRESHOLDS.defective), math.inf, -math.inf
        for detection, score in product(self._detections_at_the_limits(), scores):
            yield self._tablet(score, detection=detection)

    def _detections_at_the_limits(self) -> Iterator[Detection]:
        limits, good = self._manifest.limits, _oval()
        edges = {
            "confidence": limits.min_confidence,
            "fragment": limits.max_fragment,
            "overlap": limits.max_overlap,
            "sharpness": limits.min_sharpness,
            "brightness": limits.min_brightness,
            "blown_out": limits.max_blown_out,
        }
        yield replace(good, cut=True)
        yield replace(good, cut=True, overlap=1)
        yield replace(good, overlap=1, window=Window(200, 150, limits.min_length_px / 2, 1))
        yield _with(good, cut=True, **dict.fromkeys(edges, math.nan))
        for measure, edge in edges.items():
            yield from (_with(good, **{measure: value}) for value in _around(edge))
        soft = limits.min_sharpness / 2
        for sharpness, edge in ((good.sharpness, limits.min_length_px), (soft, limits.max_blur_px * soft)):
            for px in _around(edge):
                yield replace(good, sharpness=sharpness, window=Window(200, 150, px, 1))

    def _at_the_thresholds(self) -> Iterator[Prediction]:
        for score, anomaly in product(_SCORES, (*_around(DETECTOR.threshold), math.inf)):
            for likeliest in range(max(len(self._manifest.labels), 1)):
                yield self._tablet(score, anomaly=anomaly, likeliest=likeliest)

    def _by_heat(self) -> Iterator[Prediction]:
        """Whether one place or the whole tablet is to blame, and then for what."""
        limit = DETECTOR.threshold if self._manifest.detector else THRESHOLDS.review
        most = math.floor(_LOCAL_SHARE * math.prod(_GRID))
        heats = [(0.9, _heat(0.9, cells)) for cells in (most, most + 1)]
        for score, edge in ((0.9, np.float32(0.9 - _WHOLE_LEAD)), (limit + 0.01, np.float32(limit))):
            for level in (np.nextafter(edge, -1), edge, np.nextafter(edge, 1), math.nan):
                heats += [(score, _heat(level)), (score, _heat(level, most + 1) + _heat(1))]
        appearances: tuple[dict[str, Any], ...] = (
            {},
            {"elongation": 1.5},
            {"elongation": 2},
            {"red": 1.47, **_OTHER_TABLE},
        )
        for (score, heat), appearance in product(heats, appearances):
            yield self._tablet(score, heat=heat, **appearance)
            for own_score in _SCORES if self._manifest.detector else ():
                yield self._tablet(own_score, anomaly=score, anomaly_heat=heat, **appearance)

    def _by_place(self) -> Iterator[Prediction]:
        for cell, angle_deg in product(range(math.prod(_GRID)), (0, 35)):
            detection, heat = _oval(angle_deg=angle_deg), _heat(0.9, start=cell)
            yield self._tablet(0.9, detection=detection, heat=heat)
            if self._manifest.detector:
                yield self._tablet(detection=detection, anomaly=0.9, anomaly_heat=heat)
        for score, anomaly in product(_SCORES, repeat=2):
            yield self._tablet(score, heat=np.array([[score]], np.float32), anomaly=anomaly)
        # This heat peaks at the window's middle, which is moved towards the outline's tip.
        for epsilon in (_EPSILON, -_EPSILON) if self._manifest.detector else ():
            oval, heat = _oval(), np.array([[0], [0.9], [0]], np.float32)
            window = replace(oval.window, cx=oval.window.cx + (_EDGE_FROM + epsilon) * oval.length_px / 2)
            yield self._tablet(detection=replace(oval, window=window), anomaly=0.9, anomaly_heat=heat)

    def _at_the_bounds(self) -> Iterator[Prediction]:
        for measures, score, table in product(_measures_at_the_bounds(), _SCORES[::2], ({}, _OTHER_TABLE)):
            yield self._tablet(score, **table | measures)

    def _with_several_faults(self) -> Iterator[Prediction]:
        """Which fault is named first."""
        rng, detections = random.Random(0), [*self._detections_at_the_limits(), *[_oval()] * 60]
        faults = [each for each in _measures_at_the_bounds() if all(map(math.isfinite, each.values()))]
        for _ in range(400):
            measures = {name: value for each in rng.sample(faults, 6) for name, value in each.items()}
            score, anomaly = rng.choices(_SCORES, (3, 1, 1), k=2)
            yield self._tablet(score, detection=rng.choice(detections), anomaly=anomaly, **measures)


def _measures_at_the_bounds() -> Iterator[dict[str, Any]]:
    usual = RANGE.usual["elongation"]
    assert usual.high
    others = {
        "elongation": Bounds(usual.low / _OTHER_SHAPE, usual.high * _OTHER_SHAPE),
        "chroma": Bounds(_LEAST_CHROMA_LEVELS),
    }
    for name, bounds in (*RANGE.bounds.items(), *RANGE.usual.items(), *RIG_USUAL.items(), *others.items()):
        yield from ({name: value} for value in _ends(bounds))
        if name.startswith("table_"):  # The table matters only beside a tablet that looks odd.
            yield from ({name: value, "shade": 1} for value in _ends(bounds))
    yield from ({"red": value, "blue": _GOOD["red"]} for value in _ends(RANGE.bounds["blue"]))
    yield from ({"red": _GOOD["blue"], "blue": value} for value in _ends(RANGE.bounds["red"]))

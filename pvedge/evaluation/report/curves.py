"""The data of the charts and of the threshold slider, precomputed so that the page only looks it up."""

import math
from typing import Any

import numpy as np

from pvedge.evaluation import Run, tables
from pvedge.evaluation.metrics import TITLES, Metrics
from pvedge.evaluation.observation import ranks_and_truth
from pvedge.evaluation.operating_point import band_start
from pvedge.evaluation.statistics import Counts, curve, wilson
from pvedge.model import Thresholds

_BINS = 40
_STOPS = 200
_MOST_POINTS = 500


def charts(run: Run, metrics: Metrics) -> dict[str, Any]:
    span = _span(run)
    stops = _stops(metrics, run.manifest.thresholds, span)
    return {"histogram": _histogram(metrics, span), "stops": stops, **_curves(metrics)}


def _span(run: Run) -> tuple[float, float]:
    """The score axis, rounded out to tenths around every score and both thresholds."""
    scores = [each.score for each in run.observations if each.score is not None]
    marks = [*scores, run.threshold, run.manifest.thresholds.review]
    return min(math.floor(10 * min(marks)), 9) / 10, min(math.floor(10 * max(marks)) + 1, 10) / 10


def _histogram(metrics: Metrics, span: tuple[float, float]) -> dict[str, Any]:
    def shares(defective: bool) -> list[float]:
        photos = [each for each in metrics.observations if each.sample.defective == defective]
        counts, _ = np.histogram([each.score for each in photos if each.score is not None], _BINS, span)
        return [round(count / max(len(photos), 1), 5) for count in counts.tolist()]

    centres = np.linspace(*span, 2 * _BINS + 1)[1::2]
    return {
        "span": span,
        "centres": centres.round(5).tolist(),
        "good": shares(False),
        "defective": shares(True),
    }


def _stops(metrics: Metrics, own: Thresholds, span: tuple[float, float]) -> list[dict[str, Any]]:
    ranks, defective = ranks_and_truth(metrics.observations)
    held = np.array([each.held for each in metrics.observations], dtype=bool)

    def stop(at: float) -> dict[str, Any]:
        review = band_start(own, at)
        stopped, paper = Counts.of(held | (ranks >= review), defective), Counts.of(ranks >= at, defective)
        escape, false_alarm = wilson(stopped.fn, stopped.positives), wilson(stopped.fp, stopped.negatives)
        rates = {name: getattr(paper, name) for name in ("recall", "false_reject", "precision")}
        paper_rates = "; ".join(f"{TITLES[name]} {rate}" for name, rate in rates.items())
        return {
            "at": at,
            "review": review,
            "tiles": {
                "escapes": stopped.fn,
                "alarms": stopped.fp,
                "caught": stopped.tp,
                "passed": stopped.tn,
            },
            "rates": f"Escapes {escape}; false alarms {false_alarm}.",
            "paper": f"{tables.paper_counts(paper, at)} {paper_rates.capitalize()}.",
            **{name: rate.value and round(rate.value, 5) for name, rate in rates.items()},
        }

    return [stop(at) for at in sorted({*np.linspace(*span, _STOPS + 1).round(4).tolist(), metrics.threshold})]


def _curves(metrics: Metrics) -> dict[str, Any]:
    counts = metrics.counts
    if not (counts.positives and counts.negatives):
        return {"roc": [[], []], "pr": [[], []]}
    points = curve(*ranks_and_truth(metrics.observations))
    kept = np.unique(np.linspace(0, len(points.tp) - 1, _MOST_POINTS).round().astype(int))
    tp, fp = points.tp[kept], points.fp[kept]
    roc = np.c_[[0, 0], [fp / counts.negatives, tp / counts.positives]]
    return {"roc": roc.round(4).tolist(), "pr": np.round([tp / counts.positives, tp / (tp + fp)], 4).tolist()}

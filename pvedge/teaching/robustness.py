"""Degrading tablets that a model has not learnt, until it loses their defects or flags the good ones."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.imaging import open_photo
from pvedge.locating.measures import Measures
from pvedge.model import Model
from pvedge.results.decision import Verdict
from pvedge.results.judging.predictor import Prediction, Predictor
from pvedge.results.judging.rules import Rules
from pvedge.synthetic import DEFECTS
from pvedge.teaching.probes import DEGRADATIONS, Degradation, Probe
from pvedge.teaching.sensitivity import faintest_caught, smallest_caught

GOOD_PROBES = 4
REAL_DEFECTS = 16

_FEWEST_DEFECTS = 10  # Drawn ones make up the number.
_CLEAR_OF_THE_BAND = 0.4  # Of the review band. A defect that only just reaches it is lost to any change.
_FLAGGED_SHARE = 0.25  # Of the good tablets.


@dataclass(frozen=True)
class PassedStep:
    """The strongest step of one degradation that changed nothing that matters."""

    words: str
    measures: Measures
    """The median over the tablets at that step."""


@dataclass(frozen=True)
class Robustness:
    """What a model withstood, and on how many tablets."""

    withstood: tuple[PassedStep, ...]
    good: int
    real_defects: int
    drawn_defects: int


def measure_sensitivity(model: Model, good: Sequence[Probe], threads: int | None) -> dict[str, float | None]:
    """The smallest drawn defects that `model` catches on these tablets, which it must not have learnt."""
    with closing(Predictor(model, "onnxruntime", 1, measuring=True)) as predictor:
        tester = _Tester(predictor, Rules(model.manifest, None))
        good = [each for each in good if tester(each)[0] == "normal"]
        return smallest_caught(good, lambda probe: tester(probe)[0] != "normal", threads)


def measure_robustness(
    model: Model, good: Sequence[Probe], defective: Sequence[Probe], threads: int | None, progress: bool
) -> Robustness:
    """`model` must not have learnt these tablets. Those that it gets wrong as they are play no part."""
    with closing(Predictor(model, "onnxruntime", 1, measuring=True)) as predictor:
        tester = _Tester(predictor, Rules(model.manifest, None))
        good = [each for each in good if tester(each)[0] == "normal"]
        real = list(filter(tester.clearly_caught, defective))
        # A blatant defect would survive any degradation, and prove nothing for the faint ones.
        wanted = islice(zip(cycle(good), cycle(DEFECTS), range(_FEWEST_DEFECTS)), len(real), None)
        drawn = list(
            filter(
                None, ordered_map(lambda each: faintest_caught(*each, tester.clearly_caught), wanted, threads)
            )
        )
        tried = DEGRADATIONS if good and (real or drawn) else ()
        outcomes = ordered_map(lambda each: tester.strongest(each, good, [*real, *drawn]), tried, threads)
        withstood = filter(None, track(outcomes, "Measuring the range", len(tried), show=progress))
        return Robustness(tuple(withstood), len(good), len(real), len(drawn))


@dataclass(frozen=True)
class _Tester:
    predictor: Predictor
    rules: Rules

    def __call__(self, probe: Probe) -> tuple[Verdict, Measures]:
        prediction = self._predict(probe)
        return self.rules.decide_one(prediction).verdict, prediction.inputs.measures

    def clearly_caught(self, probe: Probe) -> bool:
        thresholds, prediction = self.rules.manifest.thresholds, self._predict(probe)
        least = thresholds.review + _CLEAR_OF_THE_BAND * (thresholds.defective - thresholds.review)
        return prediction.score >= least and self.rules.decide_one(prediction).verdict != "retake"

    def _predict(self, probe: Probe) -> Prediction:
        return self.predictor.score([self.predictor.crop(open_photo(np.asarray(probe.image)), probe.roi)])[0]

    def strongest(self, kind: Degradation, good: Sequence[Probe], bad: Sequence[Probe]) -> PassedStep | None:
        """By bisection."""
        best, low, high = None, 0, len(kind.strengths)
        while low < high:
            middle = (low + high) // 2
            strength = kind.strengths[middle]
            if measures := self._withstands(kind, strength, good, bad):
                step_px = float(np.median([each.step_px for each in good]))
                words = kind.words.format(strength=strength, px=strength * step_px, share=strength / step_px)
                best, low = PassedStep(words, measures), middle + 1
            else:
                high = middle
        return best

    def _withstands(
        self, kind: Degradation, strength: float, good: Sequence[Probe], bad: Sequence[Probe]
    ) -> Measures | None:
        def judged(probes: Sequence[Probe]) -> Iterator[tuple[Verdict, Measures]]:
            return (self(kind.apply(each, strength)) for each in probes)

        verdicts, measures = zip(*judged(good), strict=True)
        if len(good) - verdicts.count("normal") > _FLAGGED_SHARE * len(good):
            return None
        if any(verdict == "normal" for verdict, _ in judged(bad)):
            return None
        return {name: float(np.median([each[name] for each in measures])) for name in measures[0]}

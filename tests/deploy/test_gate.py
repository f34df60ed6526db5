import math

import numpy as np
import pytest

from pvedge.backends import Outputs
from pvedge.deploy.gate import DRIFT_BOUNDS, run_gate
from pvedge.deploy.tablets import CalibrationSplit, ScoredTablet
from pvedge.model import PAPER_THRESHOLDS
from pvedge.results.decision import verdict_of
from tests.deploy.quantisation.graphs import SIDE


class Replay:
    """A backend that gives these scores in turn."""

    def __init__(self, scores):
        self._scores = iter(scores)

    def run(self, crops):
        return Outputs(np.array([next(self._scores)]), np.zeros((1, 1, 1)))


@pytest.fixture
def gate(no_tablets):
    """Runs the gate on pairs of scores, before and after, among `steady` tablets that do not move."""
    number = no_tablets.store.add(np.zeros((SIDE, SIDE, 3), np.uint8))

    def run(pairs, *, steady=199, labelled=False, precision="int8", calibration=()):
        pairs = [*pairs, *[(0.1, 0.1)] * steady]
        judged, used = (
            no_tablets.with_items(
                ScoredTablet(f"{name}{place}.jpg", number, before, defective=labelled)
                for place, (before, _) in enumerate(each)
            )
            for name, each in (("photo", pairs), ("calibration", calibration))
        )
        return run_gate(
            Replay(after for _, after in (*pairs, *calibration)), CalibrationSplit(used, judged), precision
        )

    return run


def test_one_defective_tablet_that_becomes_normal_is_refused_by_name(gate):
    result = gate([(0.40, 0.2999)])
    assert "would pass as normal: photo0.jpg (defective 0.400 to normal 0.300)" in result.violations[0]


def test_a_labelled_defect_may_not_fall_from_review_to_normal(gate):
    assert gate([(0.301, 0.299)]).passed
    assert not gate([(0.301, 0.299)], labelled=True).passed


def test_a_labelled_defect_that_was_missed_before_is_not_the_exports_fault(gate):
    assert gate([(0.2, 0.19)], labelled=True).passed


def test_exactly_one_verdict_in_a_hundred_may_change(gate):
    assert gate([(0.399, 0.401)], steady=99).passed
    assert "1 of 99 verdicts change" in gate([(0.399, 0.401)], steady=98).violations[0]


@pytest.mark.parametrize("precision", DRIFT_BOUNDS)
def test_drift_past_the_bound_is_refused_even_where_no_verdict_changes(gate, precision):
    bound = DRIFT_BOUNDS[precision]
    assert gate([(0.7, 0.7 + 0.9 * bound)], precision=precision).passed
    assert "drift" in gate([(0.7, 0.7 + 1.1 * bound)], precision=precision).violations[0]


def test_few_tablets_pass_only_if_their_scores_barely_move(gate):
    assert gate([(0.1, 0.104)] * 73, steady=0).passed
    (violation,) = gate([(0.1, 0.12), (0.1, 0.08)] * 36, steady=0).violations
    assert "drift by 0.02 on average" in violation and "72 tablets" in violation


def test_enough_tablets_prove_their_verdicts_directly(gate):
    assert gate([(0.1, 0.12)] * 299, steady=0).passed
    assert not gate([(0.1, 0.12)] * 298, steady=0).passed


def test_a_variant_that_changes_one_verdict_in_twenty_never_passes_by_luck(gate):
    rng = np.random.default_rng(0)
    for _ in range(50):
        before = rng.uniform(0, 1, 30)
        assert not gate(zip(before, before + rng.normal(0, 0.03, 30), strict=True), steady=0).passed


@pytest.mark.parametrize("score", [math.nan, math.inf])
def test_a_score_that_is_not_finite_is_refused(gate, score):
    result = gate([(0.1, score)])
    assert not result.passed and result.agreement.max_drift == 1


def test_calibration_photos_can_refuse_but_cannot_help(gate):
    assert "calibration0.jpg" in gate([], calibration=[(0.5, 0.1)]).violations[0]
    assert not gate([(0.399, 0.401)], steady=9, calibration=[(0.1, 0.1)] * 200).passed


def test_the_agreement_says_how_little_few_tablets_prove(gate):
    agreement = gate([(0.9, 0.91)], steady=19, calibration=[(0.1, 0.1)] * 5).agreement
    assert (agreement.tablets, agreement.flagged, agreement.changed) == (20, 1, 0)
    assert agreement.changed_at_most == pytest.approx(1 - 0.05 ** (1 / 20))


def test_whatever_passes_has_lost_no_defect(gate):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(100):
        before = rng.uniform(0, 1, 6)
        after = before + rng.normal(0, 0.04, 6)
        result = gate(zip(before, after, strict=True), labelled=True)
        outcomes.add(result.passed)
        caught_before, caught_after = (
            np.array([verdict_of(score, PAPER_THRESHOLDS) != "normal" for score in each])
            for each in (before, after)
        )
        assert not (result.passed and (caught_before & ~caught_after).any())
    assert outcomes == {True, False}

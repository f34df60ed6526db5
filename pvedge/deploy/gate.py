"""The gate: what ships decides as what was validated, or it does not ship."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pvedge.backends import Backend
from pvedge.data.samples import some
from pvedge.deploy.cases import Cases, Scores
from pvedge.deploy.trial import Sides
from pvedge.evaluation.statistics import exact_upper_bound
from pvedge.model.optimization import Agreement

MOST_CHANGED_SHARE = 0.01
# 0.10 is the width of the paper's review band: a smaller drift cannot carry a defective tablet to normal.
DRIFT_BOUNDS = {"fp32": 0.001, "fp16": 0.02, "bf16": 0.10, "int8": 0.10}
# The mean drift is the share of scores that cross a threshold, averaged over every place where it might
# lie. There are two thresholds.
MOST_MEAN_DRIFT = MOST_CHANGED_SHARE / 2

_NAMED_AT_MOST = 10


@dataclass(frozen=True)
class Finding:
    """What the gate saw. Each fault is a rule that was broken, with the tablets that broke it."""

    agreement: Agreement
    faults: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.faults


def run_gate(backend: Backend, sides: Sides, precision: str) -> Finding:
    """The tablets that calibration did not use must pass alone, and again with the photos that it did."""
    gate, bound = sides.gate, DRIFT_BOUNDS[precision]
    scores = gate.run(backend)
    found = tuple(faults(gate, scores, bound))
    if not found:
        used = gate.of(case for case in sides.calibration.items if not case.drawn)
        together = np.concatenate([scores, used.run(backend)])
        found = tuple(faults(gate.of(gate.items + used.items), together, bound))
    return Finding(agreement(gate, scores, bound), found)


def faults(cases: Cases, scores: Scores, bound: float) -> Iterator[str]:
    """Each rule that a variant with these `scores` breaks."""
    missed, changed, drifted = [], [], []
    for case, score in zip(cases.items, scores.tolist(), strict=True):
        before, after = cases.verdict(case), cases.verdict(case, score)
        text = f"{case.name} ({before} {case.score:.3f} to {after} {score:.3f})"
        if before != after:
            changed.append(text)
            if after == "normal" and (before == "defective" or case.defective):
                missed.append(text)
        if not abs(score - case.score) <= bound:
            drifted.append(text)
    if missed:
        yield f"defective tablets would pass as normal: {some(missed, _NAMED_AT_MOST)}"
    if len(changed) > MOST_CHANGED_SHARE * len(cases):
        share = f"{len(changed)} of {len(cases)} verdicts change, over {MOST_CHANGED_SHARE:.0%}"
        yield f"{share}: {some(changed, _NAMED_AT_MOST)}"
    if drifted:
        yield f"scores drift by more than {bound:g}: {some(drifted, _NAMED_AT_MOST)}"
    # Among few tablets, none may happen to lie near a threshold.
    mean_drift = np.abs(scores - cases.scores).mean() if cases.items else 0
    if mean_drift > MOST_MEAN_DRIFT and exact_upper_bound(len(changed), len(cases)) > MOST_CHANGED_SHARE:
        yield (
            f"scores drift by {mean_drift:.2g} on average, over {MOST_MEAN_DRIFT:g}, "
            f"and {len(cases)} tablets do not show that under {MOST_CHANGED_SHARE:.0%} of verdicts change"
        )


def agreement(cases: Cases, scores: Scores, bound: float) -> Agreement:
    """The figures of a variant with these `scores`. A score that is not finite has drifted all the way."""
    pairs = zip(cases.items, scores.tolist(), strict=True)
    changed = sum(cases.verdict(case) != cases.verdict(case, score) for case, score in pairs)
    return Agreement(
        source="photos" if cases.items[0].photo else "stored crops",
        tablets=len(cases),
        drawn=sum(case.drawn for case in cases.items),
        flagged=cases.count("defective"),
        changed=changed,
        changed_at_most=exact_upper_bound(changed, len(cases)),
        max_drift=float(np.nan_to_num(np.abs(scores - cases.scores), nan=1, posinf=1).max()),
        drift_bound=bound,
    )

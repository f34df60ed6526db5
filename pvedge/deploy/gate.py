"""The gate: a parity check that a variant must pass against its source model before it is written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pvedge.backends import Backend
from pvedge.data.samples import first_few
from pvedge.deploy.tablets import CalibrationSplit, Scores, TabletSet
from pvedge.evaluation.statistics import exact_upper_bound
from pvedge.model.optimization import Agreement

MAX_CHANGED_SHARE = 0.01
# 0.10 is the width of the paper's review band: a smaller drift cannot carry a defective tablet to normal.
DRIFT_BOUNDS = {"fp32": 0.001, "fp16": 0.02, "bf16": 0.10, "int8": 0.10}
# The mean drift equals the expected share of scores that cross a threshold placed at random in 0..1.
# There are two thresholds, so each gets half of the allowed share.
MAX_MEAN_DRIFT = MAX_CHANGED_SHARE / 2

_MAX_NAMED = 10


@dataclass(frozen=True)
class GateResult:
    """How a variant compared with its source model.

    Attributes:
        agreement: The counts of tablets and changed verdicts, and the largest score drift.
        violations: One message for each rule that was broken, naming the tablets that broke it.
    """

    agreement: Agreement
    violations: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether no rule was broken."""
        return not self.violations


def run_gate(backend: Backend, split: CalibrationSplit, precision: str) -> GateResult:
    """Check the held-out tablets alone, then together with the real calibration tablets.

    So calibration tablets can fail a variant, but cannot help it to pass.
    """
    gate, bound = split.gate, DRIFT_BOUNDS[precision]
    scores = gate.score_on(backend)
    broken = tuple(violations(gate, scores, bound))
    if not broken:
        used = gate.with_items(tablet for tablet in split.calibration.items if not tablet.drawn)
        together = np.concatenate([scores, used.score_on(backend)])
        broken = tuple(violations(gate.with_items(gate.items + used.items), together, bound))
    return GateResult(agreement(gate, scores, bound), broken)


def violations(tablets: TabletSet, scores: Scores, bound: float) -> Iterator[str]:
    """A message for each rule that these `scores` break. `bound` is the largest drift allowed."""
    missed, changed, drifted = [], [], []
    for tablet, score in zip(tablets.items, scores.tolist(), strict=True):
        before, after = tablets.verdict(tablet), tablets.verdict(tablet, score)
        text = f"{tablet.name} ({before} {tablet.score:.3f} to {after} {score:.3f})"
        if before != after:
            changed.append(text)
            if after == "normal" and (before == "defective" or tablet.defective):
                missed.append(text)
        if not abs(score - tablet.score) <= bound:
            drifted.append(text)
    if missed:
        yield f"defective tablets would pass as normal: {first_few(missed, _MAX_NAMED)}"
    if len(changed) > MAX_CHANGED_SHARE * len(tablets):
        share = f"{len(changed)} of {len(tablets)} verdicts change, over {MAX_CHANGED_SHARE:.0%}"
        yield f"{share}: {first_few(changed, _MAX_NAMED)}"
    if drifted:
        yield f"scores drift by more than {bound:g}: {first_few(drifted, _MAX_NAMED)}"
    # A small set may have no tablet near a threshold, so its mean drift is limited too.
    mean_drift = np.abs(scores - tablets.scores).mean() if tablets.items else 0
    if mean_drift > MAX_MEAN_DRIFT and exact_upper_bound(len(changed), len(tablets)) > MAX_CHANGED_SHARE:
        yield (
            f"scores drift by {mean_drift:.2g} on average, over {MAX_MEAN_DRIFT:g}, "
            f"and {len(tablets)} tablets do not show that under {MAX_CHANGED_SHARE:.0%} of verdicts change"
        )


def agreement(tablets: TabletSet, scores: Scores, bound: float) -> Agreement:
    """Compare `scores` with the source model's. A score that is not finite counts as a drift of 1."""
    pairs = zip(tablets.items, scores.tolist(), strict=True)
    changed = sum(tablets.verdict(tablet) != tablets.verdict(tablet, score) for tablet, score in pairs)
    return Agreement(
        source="photos" if tablets.items[0].photo else "stored crops",
        tablets=len(tablets),
        drawn=sum(tablet.drawn for tablet in tablets.items),
        flagged=tablets.count("defective"),
        changed=changed,
        changed_at_most=exact_upper_bound(changed, len(tablets)),
        max_drift=float(np.nan_to_num(np.abs(scores - tablets.scores), nan=1, posinf=1).max()),
        drift_bound=bound,
    )

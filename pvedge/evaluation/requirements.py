"""`--require`: whether the tablets prove that a metric clears a limit."""

import re
from dataclasses import dataclass

from pvedge.errors import PvedgeError
from pvedge.evaluation.metrics import BY_VERDICT, TITLES, Metrics, TabletGroups, prove
from pvedge.evaluation.statistics import more_needed

_FORM = re.compile(r"\s*([a-z][a-z12_ -]*?)\s*([<>])=?\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*")
_LOWER_IS_BETTER = (*BY_VERDICT, "false_reject")
_NOT_SHARES = ("f1", "f2", "auroc")
_INTERVAL_CONFIDENCE = 0.975  # Of one end of a two-sided 95% interval.


@dataclass(frozen=True)
class RequirementCheck:
    """A requirement, and what the tablets prove."""

    requirement: str
    met: bool
    bound: float
    explanation: str

    def __str__(self) -> str:
        return f"{self.requirement} is {'met' if self.met else 'NOT met'}: {self.explanation}"


@dataclass(frozen=True)
class Requirement:
    metric: str
    limit: float
    confidence: float

    @classmethod
    def parse(cls, text: str, confidence: float) -> "Requirement":
        """Read a requirement as a user writes it.

        >>> str(Requirement.parse("False-reject <= 2%", 0.95))
        'false_reject<=0.02'
        """
        match = _FORM.fullmatch(" ".join(text.lower().split()))
        if not match or (metric := re.sub("[ -]", "_", match[1])) not in TITLES:
            raise PvedgeError(
                f"cannot read the requirement {text!r}: write it in quotes, as 'escape<=0.05', "
                f"with one of {', '.join(TITLES)}"
            )
        requirement = cls(metric, float(match[3]) / (100 if match[4] else 1), confidence)
        if match[2] != requirement._sign or not 0 < requirement.limit < 1:
            raise PvedgeError(
                f"no data can usefully prove {text!r}: write {metric}{requirement._sign}=X, X between 0 and 1"
            )
        if metric in _NOT_SHARES and confidence > _INTERVAL_CONFIDENCE:
            raise PvedgeError(f"{metric} has a bound up to {_INTERVAL_CONFIDENCE} only: lower the confidence")
        return requirement

    def __str__(self) -> str:
        return f"{self.metric}{self._sign}={self.limit:g}"

    def check(self, tablets: TabletGroups, threshold: float) -> RequirementCheck:
        metrics = Metrics(tablets.worst, threshold)
        if self.metric in _NOT_SHARES:
            estimate = metrics[self.metric]
            words = f"{len(tablets.photos):,} tablets give {estimate}"
            return RequirementCheck(str(self), estimate.low >= self.limit, estimate.low, words)

        errors, total = self._errors(metrics, tablets)
        at_most = prove(errors, total, self.confidence).at_most
        if self._sign == "<":
            count, bound, target = errors, at_most, 1 - self.limit
        else:
            count, bound, target = total - errors, 1 - at_most, self.limit
        words = (
            f"{count:,} of {total:,} tablets prove at {'most' if self._sign == '<' else 'least'} {bound:.1%} "
            f"with {100 * self.confidence:g}% confidence"
        )
        if more := more_needed(total - errors, total, target, self.confidence):
            words += f"; it takes {more:,} more, with no further error"
        return RequirementCheck(str(self), not more, bound, words)

    @property
    def _sign(self) -> str:
        return "<" if self.metric in _LOWER_IS_BETTER else ">"

    def _errors(self, metrics: Metrics, tablets: TabletGroups) -> tuple[int, int]:
        if self.metric in ("escape", "false_alarm"):
            proof = (tablets.escapes if self.metric == "escape" else tablets.false_alarms)(self.confidence)
            return proof.errors, proof.tablets
        counts = metrics.counts
        if self.metric in ("review", "retake"):
            held = sum(any(each.verdict == self.metric for each in group) for group in tablets.photos)
            return held, counts.total
        return {
            "recall": (counts.fn, counts.positives),
            "false_reject": (counts.fp, counts.negatives),
            "precision": (counts.fp, counts.tp + counts.fp),
            "accuracy": (counts.fp + counts.fn, counts.total),
        }[self.metric]

"""From `--data` to tablets, each with the validated model's score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pvedge.backends import Backend
from pvedge.data import Sample
from pvedge.data.loader import LoadedPhoto, names_by_reason
from pvedge.data.samples import some
from pvedge.deploy.cases import Case, score_crop


@dataclass(frozen=True, eq=False)
class ScoredPhoto:
    """A loaded photo, and those of its tablets that get their verdict from their score."""

    sample: Sample
    loaded: LoadedPhoto
    cases: tuple[Case, ...]

    @classmethod
    def of(cls, sample: Sample, loaded: LoadedPhoto, reference: Backend) -> "ScoredPhoto":
        """A retake is one at any precision. Counting it would water down the share of changed verdicts."""
        seen = loaded.seen_as("calibrated", sample.labels)
        cases = (
            Case(each.name, each.number, score_crop(reference, each.crop), seen, each.roi, sample.defective)
            for each in loaded.tablets
            if not each.retake_reason
        )
        return cls(sample, loaded, tuple(cases))


def unusable(photos: Sequence[ScoredPhoto]) -> Iterator[str]:
    """The photos that gave no tablet, by reason."""
    empty = (each.loaded for each in photos if not each.cases)
    reasons = (
        (each.name, each.problem.reason if each.problem else str(each.tablets[0].retake_reason))
        for each in empty
    )
    for reason, names in names_by_reason(reasons).items():
        yield f"{some(names)} ({reason})"

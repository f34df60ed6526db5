"""What the manifest records about a trained classifier.

No record holds a time, a path or a photo's name: the same run gives the same bytes, and a model can be
handed on without telling anything about the machine that made it.
"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Rows = Iterator[tuple[str, str]]


class Network(Struct, frozen=True, kw_only=True):
    """What it takes to rebuild the torch network around the stored weights."""

    architecture: str
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    origin: str
    """The weights that training started from, or the checkpoint that was imported."""
    multi_label: bool = False
    """Each probability stands alone (a sigmoid), because one tablet can have several kinds of defect."""

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        yield "network", self.architecture + (", multi-label" if self.multi_label else "")
        yield "made from", self.origin


class Figure(Struct, frozen=True):
    """A share in 0..1, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


class ErrorRate(Figure, frozen=True):
    """A share of photos, and how many they are."""

    errors: int


class Validation(Struct, frozen=True, kw_only=True):
    """How the shipped FP32 model did on every validation photo."""

    escape: ErrorRate | None = None
    """Defective photos that came out `normal`. None in a file from pvedge 0.1.0, as is `false_alarm`."""
    false_alarm: ErrorRate | None = None
    """Good photos that did not."""
    threshold: float
    tp: int
    """This and what follows are the paper's: positive is `score >= threshold`, and a retake is an error."""
    fp: int
    fn: int
    tn: int
    defective_retakes: int
    normal_retakes: int
    recall: Figure
    false_rejects: Figure
    auroc: Figure

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        at, defects, good = f"at {self.threshold:.2f}", self.tp + self.fn, self.fp + self.tn
        if self.escape and self.false_alarm:
            escapes = f"{self.escape} {at}: {self.escape.errors}"
            false_alarms = f"{self.false_alarm} {at}: {self.false_alarm.errors}"
        else:  # The record does not tell `review` from `normal`.
            escapes = f"not recorded; {at}, at most {self.fn - self.defective_retakes}"
            false_alarms = f"not recorded; {at}, at least {self.fp}"
        yield "validation escapes", f"{escapes} of {defects} defective photos came out normal"
        yield "validation false alarms", f"{false_alarms} of {good} good photos did not come out normal"
        if self.defective_retakes or self.normal_retakes:
            yield (
                "validation retakes",
                f"{self.defective_retakes} defective and {self.normal_retakes} good photos",
            )
        yield "the paper's metrics", f"at score >= {self.threshold:.2f}; a retake is an error"
        yield "  recall", f"{self.recall}: {self.tp} of {defects} defective photos"
        yield "  false rejects", f"{self.false_rejects}: {self.fp} of {good} good photos"
        yield "  AUROC", str(self.auroc)


class Epoch(Struct, frozen=True, kw_only=True):
    """One epoch's training loss, and how the torch network then did on the validation crops."""

    training_loss: float
    validation_loss: float
    """The Brier score of the defect score, with normal and defective crops weighing the same."""
    recall: float
    false_rejects: float
    f2: float
    shift: float = 0.0
    """Added to the log-odds of a defect for these figures, and in the last bias if the epoch is kept."""


class Settings(Struct, frozen=True, kw_only=True):
    """The choices that shape a run. The defaults are the PharmaVision paper's."""

    max_epochs: int = 100
    batch_size: int = 16
    learning_rate: float = 1e-4
    seed: int = 7
    paper: bool = False
    """No balanced sampling, defect kinds, batch-norm re-estimation or bias shift; F2 picks the epoch."""


class Training(Struct, frozen=True, kw_only=True):
    """How the classifier was trained, and how it did on the validation photos."""

    settings: Settings
    device: str
    precision: Literal["fp32", "bf16", "fp16"]
    """Of the training steps. The weights themselves are always FP32."""
    photos: dict[str, int]
    """How many photos of each label were trained on."""
    left_out: int
    """Training photos that gave no usable crop."""
    epochs: tuple[Epoch, ...]
    kept_epoch: int
    """Counted from 1."""
    validation: Validation
    deviations: tuple[str, ...]
    """Each way in which the run differed from the PharmaVision protocol."""
    teacher: str | None = None
    """The architecture and digest of the model that it was distilled from."""

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        photos = ", ".join(f"{count} {label}" for label, count in self.photos.items())
        yield "trained on", f"{photos} photos" + (f"; {self.left_out} left out" if self.left_out else "")
        if self.teacher:
            yield "teacher", self.teacher
        yield "epochs", f"kept {self.kept_epoch} of {len(self.epochs)}, in {self.precision} on {self.device}"
        yield "unlike the paper", "; ".join(self.deviations) or "nothing"
        yield from self.validation.rows()

"""What a run tells the person who waits for it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from pvedge.model import PAPER_THRESHOLDS
from pvedge.model.training import Epoch


@dataclass
class Reporter:
    """Keeps notes for the result, and passes them and a line an epoch to `log`."""

    log: Callable[[str], object] | None
    notes: list[str] = field(default_factory=list)

    def note(self, notes: Iterable[str]) -> None:
        for text in notes:
            self.notes.append(text)
            self.say(text)

    def epoch(self, number: int, max_epochs: int, epoch: Epoch, took_s: float) -> None:
        left = timedelta(seconds=round((max_epochs - number) * took_s))
        self.say(
            f"epoch {number:>{len(str(max_epochs))}}/{max_epochs}  loss {epoch.training_loss:.3f}  "
            f"val: Brier {epoch.validation_loss:.3f}; at {PAPER_THRESHOLDS.defective:.2f} "
            f"recall {epoch.recall:4.0%}, false rejects {epoch.false_rejects:4.0%}, F2 {epoch.f2:.2f}  "
            f"at most {left} left"
        )

    def say(self, text: str) -> None:
        if self.log:
            self.log(text)

"""What a training run was asked to do, what it reports on the way, and what it gives back."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.data.loader import Loader
from pvedge.errors import PvedgeError
from pvedge.model import PAPER_THRESHOLDS, Model
from pvedge.model.training import Epoch, Settings, Training
from pvedge.networks.catalogue import PAPER_ARCHITECTURES, RANDOM_START, find_architecture
from pvedge.teaching.rig.learning import check_request
from pvedge.training.protocol import PAPER

MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """A validated training request. The constructor raises if it cannot be met."""

    arch: str
    output: Path
    weights: StrPath | None
    teacher: StrPath | None
    settings: Settings
    loader: Loader
    resume: bool
    fp32: bool
    device: str
    rig: bool = False
    length_mm: float | None = None

    def __post_init__(self) -> None:
        find_architecture(self.arch)
        settings = self.settings
        demands = {
            "give 1 epoch or more": settings.max_epochs >= 1,
            "give a batch size of 2 or more, which batch normalisation needs": settings.batch_size >= 2,
            "give a finite learning rate above 0": 0 < settings.learning_rate < math.inf,
            f"give a seed from 0 to {MAX_SEED}": 0 <= settings.seed <= MAX_SEED,
            "give 1 thread or more": self.loader.threads is None or self.loader.threads >= 1,
        }
        if unmet := [demand for demand, met in demands.items() if not met]:
            raise PvedgeError(f"cannot train with these settings: {'; '.join(unmet)}")
        if settings.paper and (conflicts := ", ".join(self._unpinned())):
            raise PvedgeError(
                f"--paper pins the protocol, and this run asks for {conflicts}: drop one or the other"
            )
        check_request(self.rig, self.length_mm, self.loader.options)

    def deviations(self) -> Iterator[str]:
        """How the request differs from the paper. A study repeats --paper over seeds, so the seed is free."""
        yield from self._unpinned()
        if self.settings.seed != PAPER.seed:
            yield f"seed {self.settings.seed}"

    def _unpinned(self) -> Iterator[str]:
        settings = self.settings
        if self.arch not in PAPER_ARCHITECTURES:
            yield "a network outside its twelve"
        if self.weights is not None:
            yield "a random start" if self.weights == RANDOM_START else "other starting weights"
        if self.teacher is not None:
            yield "a teacher"
        if self.rig:
            yield "a fixed rig"
        if settings.max_epochs != PAPER.max_epochs:
            yield f"an epoch limit of {settings.max_epochs}"
        if settings.batch_size != PAPER.batch_size:
            yield f"batches of {settings.batch_size}"
        if settings.learning_rate != PAPER.learning_rate:
            yield f"learning rate {settings.learning_rate:g}"
        if not self.loader.options.cropped:
            yield "a fixed region" if self.loader.options.region else "located tablets"


@dataclass(frozen=True)
class TrainingResult:
    """A finished run. The model has been written, whether or not it `passed`.

    Attributes:
        model: The model that was written.
        training: Its settings, its epochs, and its error rates on the `validation` photos.
        notes: What was done to the data: splits made, copies found, photos left out.
    """

    model: Model
    training: Training
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether at least half of the validation defects reach the threshold, and so at most half escape."""
        return self.training.validation.tp >= self.training.validation.fn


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

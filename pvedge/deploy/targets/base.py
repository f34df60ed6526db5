"""What every export target does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from pvedge._internal.files import StrPath, check_output
from pvedge.backends import Backend, open_backend
from pvedge.backends.registry import Int8Recipe
from pvedge.model import Model
from pvedge.model.manifest import Precision


class Target(ABC):
    """One export. Making it raises, before any photo is read, if the model cannot have this target."""

    precisions: ClassVar[tuple[Precision, ...]] = ("fp32", "fp16", "int8")
    int8_recipe: ClassVar[Int8Recipe] = "cpu"
    needs_weights: ClassVar[bool] = False

    def __init__(self, source: Model, output: Path) -> None:
        self.output = output

    @classmethod
    def check_output(cls, output: StrPath, *inputs: StrPath | None) -> None:
        """Refuse now a place that `write` could not use, or where it would overwrite an input."""
        check_output(output, *inputs)

    def open(self, candidate: Model, threads: int | None) -> Backend:
        """What the gate runs: the artefact itself, or the nearest to it that this machine has."""
        return open_backend(candidate, "onnxruntime", threads=threads, self_test=False)

    @property
    def is_whole_model(self) -> bool:
        """False for a bare network, which lacks the locator, the operating range and the detector."""
        return self.output.suffix.lower() == ".pvedge"

    @abstractmethod
    def write(self, model: Model, name: str) -> None:
        """Write the variant that passed, whole or not at all. `name` is what its user calls the model."""

    def notes(self, model: Model) -> Iterator[str]:
        """What the gate could not check here."""
        return iter(())

"""The interface of an export target, and the metadata that is embedded in an exported network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import msgspec

from pvedge._internal.files import StrPath, check_output
from pvedge.backends import Backend, open_backend
from pvedge.backends.registry import Int8Recipe
from pvedge.model import Model, library_versions
from pvedge.model.manifest import Precision

SIGNATURE = (
    "crops: N x height x width x 3, uint8 RGB, one tablet each, framed as `geometry` says. "
    "score: defective from thresholds.defective up, review from thresholds.review up, else normal; "
    "a score that is not finite is never normal. The score does not check the picture or the product."
)


class Target(ABC):
    """One export. The constructor raises, before any photo is read, if the model does not suit the target."""

    precisions: ClassVar[tuple[Precision, ...]] = ("fp32", "fp16", "int8")
    int8_recipe: ClassVar[Int8Recipe] = "cpu"
    needs_weights: ClassVar[bool] = False

    def __init__(self, source: Model, output: Path) -> None:
        self.output = output

    @classmethod
    def check_output(cls, output: StrPath, *inputs: StrPath | None) -> None:
        """Raise early if `write` could not use `output`, or would overwrite an input."""
        check_output(output, *inputs)

    def open(self, candidate: Model, threads: int | None) -> Backend:
        """The backend for the gate: the export's own runtime, or the closest one on this machine."""
        return open_backend(candidate, "onnxruntime", threads=threads, self_test=False)

    @property
    def is_whole_model(self) -> bool:
        """False for a bare network, which lacks the locator, the operating range and the detector."""
        return self.output.suffix.lower() == ".pvedge"

    @abstractmethod
    def write(self, model: Model, name: str) -> None:
        """Write the variant that passed, atomically. `name` is the model's name for display."""

    def notes(self, model: Model) -> Iterator[str]:
        """What the gate could not check here."""
        return iter(())


def metadata(model: Model) -> dict[str, object]:
    """What a program without pvedge needs in order to use the network, as JSON values."""
    manifest = model.manifest
    fields = {
        name: getattr(manifest, name) for name in ("kind", "labels", "geometry", "thresholds", "precision")
    }
    plain: dict[str, object] = msgspec.to_builtins(fields)
    return plain | {"signature": SIGNATURE, "digest": model.digest, "pvedge": library_versions()["pvedge"]}

"""An unfinished run on disk, beside the model that it will become."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from pvedge._internal.files import atomic_write
from pvedge.errors import PvedgeError, first_line
from pvedge.training.trainer import Trainer

# A checkpoint is four times the weights, and an epoch on a GPU can take less time than writing one.
_WORK_PER_WRITE = 20


class Checkpoint:
    """Holds a trainer's state. `identity` names all that a resumed run must share with the first."""

    def __init__(self, output: Path, identity: Mapping[str, str]) -> None:
        # In a folder of its own, so that a file that a kill left half-written is known to be ours.
        self.path = output.with_name(f"{output.name}.resume") / "checkpoint.pt"
        self._identity = dict(identity)
        self._due = 0.0

    def exists(self) -> bool:
        return self.path.is_file()

    def save_if_due(self, trainer: Trainer) -> None:
        started = time.monotonic()
        if started < self._due:
            return
        try:
            with atomic_write(self.path) as file:
                torch.save({"identity": self._identity, "trainer": trainer.state()}, file)
        except RuntimeError as error:  # How torch reports a full disk.
            raise PvedgeError(f"cannot write {self.path} ({first_line(error)}): free some space") from error
        self._due = started + _WORK_PER_WRITE * (time.monotonic() - started)

    def load(self) -> dict[str, Any]:
        """The stopped trainer's state. Raises if the file is damaged, or is that of another run."""
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
            changed = [name for name, value in self._identity.items() if saved["identity"][name] != value]
            state: dict[str, Any] = saved["trainer"]
        except Exception as error:  # Unpickling damaged bytes can raise anything.
            raise PvedgeError(f"{self.path} is damaged: drop --resume to start again") from error
        if changed:
            raise PvedgeError(
                f"cannot resume, because this run differs from the stopped one in its {', '.join(changed)}: "
                "repeat the first command with --resume, or drop --resume to start again"
            )
        return state

    def remove(self) -> None:
        folder = self.path.parent
        with suppress(OSError):  # Something of the user's is in there, or it is gone already.
            for file in (self.path, *folder.glob(".*.partial")):
                file.unlink(missing_ok=True)
            folder.rmdir()

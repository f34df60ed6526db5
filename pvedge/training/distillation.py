"""A trained model as a teacher: the student learns its scores as well as the labels."""

import hashlib

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pvedge._internal.files import StrPath
from pvedge.backends import open_backend
from pvedge.errors import ModelError
from pvedge.imaging import Pixels, open_photo
from pvedge.model import SeenImage, load_model

ROUNDS = 8  # Of fresh augmentations. A teacher's score tells most on a crop that it was not trained on.

_TEMPERATURE = 2.0
_TEACHERS_SHARE = 0.5
_SUREST_SCORE = 1e-6


class Teacher:
    """Runs the model's graph, so a copy for a device teaches too. Each distinct crop is scored once."""

    def __init__(self, path: StrPath, threads: int | None) -> None:
        model = load_model(path, weights=False)
        if model.manifest.network is None:
            raise ModelError(
                f"{path} was taught from good photos, and would call every turned or mirrored training crop "
                "defective: give a teacher that `pvedge train` or `pvedge import` made"
            )
        self.name = f"{model.manifest.network.architecture} ({model.digest[:12]})"
        self.geometry = model.manifest.geometry
        self.seen: tuple[SeenImage, ...] = model.manifest.seen
        self._backend = open_backend(model, threads=threads)
        self._scores: dict[bytes, float] = {}

    def blend(self, label_losses: Tensor, crops: Pixels, log_odds: Tensor) -> Tensor:
        """Each crop's loss: the label loss, and the distillation loss of the student's `log_odds`."""
        wanted = torch.from_numpy(self.scores(crops)).to(log_odds.device).logit(_SUREST_SCORE)
        softened = (log_odds / _TEMPERATURE, (wanted / _TEMPERATURE).sigmoid())
        # Temperature scaling divides the gradient by the temperature squared.
        own = _TEMPERATURE**2 * functional.binary_cross_entropy_with_logits(*softened, reduction="none")
        return (1 - _TEACHERS_SHARE) * label_losses + _TEACHERS_SHARE * own

    def scores(self, crops: Pixels) -> NDArray[np.float32]:
        return np.array([self._score(crop) for crop in crops], np.float32)

    def close(self) -> None:
        self._backend.close()

    def _score(self, crop: Pixels) -> float:
        key = hashlib.sha256(crop.data).digest()
        if key not in self._scores:
            size = (self.geometry.width, self.geometry.height)
            sized = crop if crop.shape[1::-1] == size else open_photo(crop).squash(size)
            self._scores[key] = float(self._backend.run(sized[None]).score[0])
        return self._scores[key]

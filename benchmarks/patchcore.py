"""The peer: anomalib's PatchCore with its defaults (`pip install anomalib`)."""

import io
from collections.abc import Sequence
from pathlib import Path

import torch
from anomalib.models import Patchcore
from PIL import Image
from torchvision.transforms.v2 import functional


class PatchCore:
    """Driven without Lightning's engine, whose start-up would count against it."""

    def __init__(self) -> None:
        self._module = Patchcore()

    @torch.no_grad()
    def fit(self, photos: Sequence[Path]) -> None:
        self._module.model.train()
        self._module.model.feature_extractor.eval()
        for photo in photos:
            self._module.model(self._input(photo))
        self._module.fit()
        self._module.eval()

    @torch.no_grad()
    def score(self, photo: Path | bytes) -> float:
        return float(self._module.model(self._input(photo)).pred_score)

    def _input(self, photo: Path | bytes) -> torch.Tensor:
        image = Image.open(io.BytesIO(photo) if isinstance(photo, bytes) else photo).convert("RGB")
        batch: torch.Tensor = self._module.pre_processor.transform(
            functional.pil_to_tensor(image)[None] / 255
        )
        return batch

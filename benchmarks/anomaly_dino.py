"""A peer: the recipe of AnomalyDINO (Damm et al., WACV 2025), without its optional masks and rotations."""

import io
from collections.abc import Sequence
from pathlib import Path

import timm
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2 import functional as images

_SIDE_PX = 448
_PATCH_PX = 14
_WORST_SHARE = 0.01


class AnomalyDino:
    """DINOv2-S on the whole photo. A score is the mean cosine distance of the worst patches from the bank."""

    def __init__(self) -> None:
        name = "vit_small_patch14_dinov2.lvd142m"
        self._network = timm.create_model(name, pretrained=True, dynamic_img_size=True).eval()
        self._settings = timm.data.resolve_model_data_config(self._network)
        self._bank = torch.empty(0)

    def fit(self, photos: Sequence[Path]) -> None:
        self._bank = torch.cat([self._patches(photo) for photo in photos])

    def score(self, photo: Path | bytes) -> float:
        patches = self._patches(photo)
        nearest = torch.stack(
            [(patches @ part.T).amax(dim=1) for part in torch.split(self._bank, 4096)]
        ).amax(dim=0)
        return float((1 - nearest).topk(round(_WORST_SHARE * len(patches))).values.mean())

    @torch.no_grad()
    def _patches(self, photo: Path | bytes) -> Tensor:
        image = Image.open(io.BytesIO(photo) if isinstance(photo, bytes) else photo).convert("RGB")
        pixels = images.pil_to_tensor(images.resize(image, [_SIDE_PX], Image.Resampling.BICUBIC)) / 255
        height, width = (side - side % _PATCH_PX for side in pixels.shape[1:])
        batch = images.normalize(
            pixels[None, :, :height, :width], self._settings["mean"], self._settings["std"]
        )
        tokens = self._network.forward_features(batch)
        return functional.normalize(tokens[0, 1:], dim=1)

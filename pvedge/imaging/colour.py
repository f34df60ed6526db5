"""Converting a photo's colours to sRGB."""

from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from pvedge.imaging.geometry import Pixels

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_MAX_FAST_MEAN_ERROR_LEVELS = 2.0


@dataclass(frozen=True)
class SrgbTransform:
    profile: bytes
    mode: str
    transform: "ImageCmsTransform"
    matrix: tuple[float, ...] | None = None  # A close fit on the encoded values, six times as fast.

    def __reduce__(self) -> tuple[object, ...]:
        return srgb_transform, (self.profile, self.mode)  # Pillow's transform cannot be pickled.

    def apply(self, image: Image.Image) -> Image.Image:
        converted = Image.new("RGB", image.size, None)
        # ImageCmsTransform.apply would also serialise a profile that all threads share, for each image.
        self.transform.transform.apply(image.getim(), converted.getim())
        return converted

    def apply_fast(self, image: Image.Image) -> Image.Image:
        return image.convert("RGB", self.matrix) if self.matrix else self.apply(image)


def srgb_transform(profile: bytes | None, mode: str) -> SrgbTransform | None:
    """How an L, RGB or CMYK image with this ICC profile becomes sRGB; None if it needs nothing.

    A profile that is broken or is for another mode is ignored, as browsers do.
    """
    return _build_transform(profile, mode) if profile else None


@lru_cache(maxsize=16)
def _build_transform(profile: bytes, mode: str) -> SrgbTransform | None:
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    conversion = SrgbTransform(profile, mode, transform)
    if mode == "CMYK":
        return conversion
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    probe = np.stack(np.meshgrid(*[levels] * len(mode)), axis=-1).reshape(-1, len(mode))
    converted = np.asarray(conversion.apply(Image.frombytes(mode, (len(probe), 1), probe.tobytes())))[0]
    # The many sRGB profiles in use differ from each other by a level.
    if np.abs(converted.astype(int) - probe).max() <= 1:
        return None
    return replace(conversion, matrix=_fitted_matrix(probe, converted)) if mode == "RGB" else conversion


def _fitted_matrix(probe: Pixels, converted: Pixels) -> tuple[float, ...] | None:
    """Pillow's 3 x 4 matrix that keeps greys and best fits the moderate colours, if it fits them well."""
    moderate = np.ptp(probe, axis=1) <= probe.max(axis=1) // 2
    source, target = probe[moderate].astype(float), converted[moderate].astype(float)
    chroma = source - source.mean(axis=1, keepdims=True)
    matrix = np.eye(3) + np.linalg.lstsq(chroma, target - source, rcond=1e-6)[0]
    if np.abs((source @ matrix).clip(0, 255) - target).mean() > _MAX_FAST_MEAN_ERROR_LEVELS:
        return None
    return tuple(np.pad(matrix.T, ((0, 0), (0, 1))).ravel().tolist())

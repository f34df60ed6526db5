"""The protocol's augmentation. No cropping, blur, noise or hue: those hide or fake defects."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageStat

from pvedge.imaging import Pixels

VERSIONS = 3  # Of each crop: itself, and two variants.
MAX_TURN_DEG = 12.0
MAX_TONE_CHANGE = 0.07


@dataclass(frozen=True)
class Augmentation:
    """One fixed way to alter a crop."""

    mirrored: bool
    upside_down: bool
    turn_deg: float
    brightness: float
    contrast: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Augmentation":
        mirrored, upside_down = (rng.random(2) < 0.5).tolist()
        brightness, contrast = rng.uniform(1 - MAX_TONE_CHANGE, 1 + MAX_TONE_CHANGE, 2).tolist()
        return cls(mirrored, upside_down, rng.uniform(-MAX_TURN_DEG, MAX_TURN_DEG), brightness, contrast)

    def apply(self, crop: Pixels) -> Pixels:
        image = Image.fromarray(crop)
        if self.mirrored:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        if self.upside_down:
            image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        colour = tuple(round(mean) for mean in ImageStat.Stat(image).mean)
        image = image.rotate(self.turn_deg, Image.Resampling.BILINEAR, fillcolor=colour)
        # Brightness, then contrast about the mean grey, as one table.
        grey = self.brightness * np.dot(colour, (0.299, 0.587, 0.114))
        levels = grey + self.contrast * (np.minimum(self.brightness * np.arange(256), 255) - grey)
        return np.asarray(image.point(3 * levels.round().clip(0, 255).astype(int).tolist()))

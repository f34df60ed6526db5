"""Photometric augmentation: random light, blur, shadow, exposure and JPEG compression."""

import io
import math

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from pvedge.synthetic import Light
from pvedge.synthetic.fields import Rng, noise, to_bytes

_SHARP_PX = 0.55  # The blur of a picture that is in focus.


def random_light(rng: Rng) -> Light:
    """From a shadowless light box to a low, hard lamp."""
    strength = 0.0 if rng.random() < 0.12 else 1.0
    return Light(
        direction_deg=rng.uniform(0, 360),
        shadow=strength * rng.uniform(0.1, 1.0),
        shadow_length=0.03 + 0.5 * rng.random() ** 2.5,
        shadow_softness=rng.uniform(0.02, 0.2),
        relief=strength * 0.45 * rng.random() ** 1.5,
        glare=strength * rng.uniform(0, 1.3),
        tilt=rng.uniform(0.1, 1.1) if rng.random() < 0.35 else 0.0,
        unevenness=0.35 * rng.random() ** 2,
        noise_levels=7 * rng.random() ** 3,
    )


def random_blur(image: Image.Image, tablet_px: float, rng: Rng) -> tuple[Image.Image, float]:
    """The image unchanged, sharpened, defocused or motion-blurred, and the blur's largest sigma."""
    choice, sigma_px = rng.random(), tablet_px * 0.07 * rng.random() ** 1.5
    if choice < 0.15:
        image = image.filter(ImageFilter.GaussianBlur(sigma_px))
    elif choice < 0.33:
        turn, sigma_px = rng.uniform(0, np.pi), tablet_px * rng.uniform(0.01, 0.08)
        # Three blends of shifted pairs make a streak of eight even steps.
        shifts = np.round(np.outer([0.22, 0.44, 0.87], [np.cos(turn), np.sin(turn)]) * sigma_px)
        for x, y in shifts.astype(int).tolist():
            image = Image.blend(ImageChops.offset(image, x, y), ImageChops.offset(image, -x, -y), 0.5)
        sigma_px = float(np.linalg.norm(shifts))
    else:
        sigma_px = 0.0
        if choice < 0.5:
            image = image.filter(ImageFilter.UnsharpMask(rng.uniform(1, 3), int(rng.integers(40, 160)), 0))
    return image, math.hypot(sigma_px, _SHARP_PX)


def random_exposure(image: Image.Image, rng: Rng) -> Image.Image:
    """Shadow, gain, gamma and JPEG. A few are far too dark or bright, as those must be detected too."""
    if rng.random() < 0.25:
        edge = np.clip(noise((64, 64), rng.uniform(10, 40), rng) * rng.uniform(1, 15), 0, 1)
        shade = Image.fromarray(to_bytes(255 * (1 - rng.uniform(0.15, 0.6) * edge)))
        image = ImageChops.multiply(image, shade.resize(image.size, Image.Resampling.BILINEAR).convert("RGB"))
    gain = rng.choice(
        [rng.uniform(0.75, 1.2), rng.uniform(0.08, 0.5), rng.uniform(1.2, 2.2)], p=[0.9, 0.05, 0.05]
    )
    curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    image = image.point(to_bytes(255 * gain * rng.normal(1, 0.04, (3, 1)) * curve).ravel().tolist())
    if rng.random() < 0.05:
        image = image.convert("L").convert("RGB")
    if rng.random() < 0.3:
        return image
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=int(rng.integers(45, 96)))
    return Image.open(saved).convert("RGB")

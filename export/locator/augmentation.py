"""Photometric augmentation: random light, blur, shadow, exposure and JPEG compression."""

import io
import math

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from pvedge.synthetic import Light
from pvedge.synthetic.fields import Field, Rng, grid, noise, to_bytes

_SHARP_PX = 0.55  # The blur of a picture that is in focus.
_FIELD = (96, 96)


def random_light(rng: Rng) -> Light:
    """From a shadowless light box to a low, hard lamp."""
    strength = 0.0 if rng.random() < 0.15 else 1.0
    return Light(
        direction_deg=rng.uniform(0, 360),
        shadow=strength * rng.uniform(0.1, 1.3),
        shadow_length=0.03 + 0.6 * rng.random() ** 2.2,
        shadow_softness=0.008 + 0.2 * rng.random() ** 1.5,
        relief=strength * 0.45 * rng.random() ** 1.5,
        glare=strength * rng.uniform(0, 1.3),
        tilt=rng.uniform(0.1, 1.1) if rng.random() < 0.25 else 0.0,
        unevenness=0.35 * rng.random() ** 2,
        noise_levels=7 * rng.random() ** 3,
    )


def random_blur(image: Image.Image, tablet_px: float, rng: Rng) -> tuple[Image.Image, float]:
    """The image unchanged, sharpened, defocused or motion-blurred, and the blur's largest sigma."""
    choice, sigma_px = rng.random(), tablet_px * 0.07 * rng.random() ** 1.5
    if choice < 0.1:
        image = image.filter(ImageFilter.GaussianBlur(sigma_px))
    elif choice < 0.2:
        turn, sigma_px = rng.uniform(0, np.pi), tablet_px * rng.uniform(0.01, 0.08)
        # Three blends of shifted pairs make a streak of eight even steps.
        shifts = np.round(np.outer([0.22, 0.44, 0.87], [np.cos(turn), np.sin(turn)]) * sigma_px)
        for x, y in shifts.astype(int).tolist():
            image = Image.blend(ImageChops.offset(image, x, y), ImageChops.offset(image, -x, -y), 0.5)
        sigma_px = float(np.linalg.norm(shifts))
    else:
        sigma_px = 0.0
        if choice < 0.4:
            image = image.filter(ImageFilter.UnsharpMask(rng.uniform(1, 3), int(rng.integers(40, 160)), 0))
    return image, math.hypot(sigma_px, _SHARP_PX)


def random_exposure(image: Image.Image, rng: Rng, *, mono: bool = False) -> Image.Image:
    """Uneven light, gain, gamma and JPEG. A few are far too dark or bright, as those must be detected too."""
    if rng.random() < 0.5:
        field = Image.fromarray(to_bytes(255 * _illumination(rng)))
        image = ImageChops.multiply(image, field.resize(image.size, Image.Resampling.BILINEAR))
    if rng.random() < 0.12:
        image = ImageChops.screen(image, _glare(rng).resize(image.size, Image.Resampling.BILINEAR))
    gain = rng.choice(
        [rng.uniform(0.75, 1.2), rng.uniform(0.08, 0.5), rng.uniform(1.2, 2.2)], p=[0.84, 0.06, 0.1]
    )
    curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    image = image.point(to_bytes(255 * gain * rng.normal(1, 0.04, (3, 1)) * curve).ravel().tolist())
    if rng.random() < (0.7 if mono else 0.07):
        image = image.convert("L").convert("RGB")
    if rng.random() < 0.3:
        return image
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=int(rng.integers(45, 96)))
    return Image.open(saved).convert("RGB")


def _illumination(rng: Rng) -> Field:
    """A lens's shading and colour cast, the bands of a flickering lamp, and the photographer's shadow."""
    x, y = grid(_FIELD)
    from_middle = ((np.square(x - rng.normal(0, 8)) + np.square(y - rng.normal(0, 8))) / _FIELD[0] ** 2)[
        ..., None
    ]
    falloff = 1 - 2 * from_middle * rng.uniform(0, 0.7) * rng.random()
    cast = 1 - np.exp(-from_middle * rng.uniform(6, 25)) * rng.uniform(0, 0.3, 3) * rng.random()
    bands = 1 - 0.06 * rng.random() ** 3 * (1 + np.sin(y * rng.uniform(0.3, 1.2)))
    edge = np.clip(noise(_FIELD, rng.uniform(20, 70), rng) * rng.uniform(1, 12), 0, 1)
    shadow = 1 - rng.uniform(0.1, 0.6) * edge * (rng.random() < 0.45)
    return np.asarray(falloff * cast * (bands * shadow)[..., None])


def _glare(rng: Rng) -> Image.Image:
    """Lamps mirrored in a glossy surface."""
    x, y = grid(_FIELD)
    glare = np.zeros(_FIELD)
    for _ in range(rng.integers(1, 4)):
        (left, top), radii = rng.uniform(-48, 48, 2), 3 * 8 ** rng.random() * rng.uniform(0.6, 1.6, 2)
        glare += rng.uniform(0.2, 1.3) * np.exp(
            -(np.hypot((x - left) / radii[0], (y - top) / radii[1]) ** 1.5)
        )
    return Image.fromarray(to_bytes(255 * glare)).convert("RGB")

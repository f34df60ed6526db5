"""The ways in which a picture is made worse, step by step, to find what a model withstands."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageFilter

from pvedge.teaching.probes import Probe


@dataclass(frozen=True)
class Degradation:
    """One kind, with its strengths from the mildest up. Three or seven of them suit a bisection."""

    strengths: tuple[float, ...]
    apply: Callable[[Probe, float], Probe]
    words: str
    """Formatted with `strength`, and with `px`: the same as a length in the photo."""


def _blurred(probe: Probe, sigma_px: float) -> Probe:
    return replace(probe, image=probe.image.filter(ImageFilter.GaussianBlur(sigma_px)))


def _gained(probe: Probe, *gains: float) -> Probe:
    levels = np.broadcast_to(np.outer(gains, np.arange(256)), (3, 256))
    return replace(probe, image=probe.image.point(levels.round().clip(0, 255).astype(int).ravel().tolist()))


def _compressed(probe: Probe, quality: float) -> Probe:
    file = io.BytesIO()
    probe.image.save(file, "JPEG", quality=round(quality))
    return replace(probe, image=Image.open(file).convert("RGB"))


def _noisy(probe: Probe, sigma_levels: float) -> Probe:
    pixels = np.asarray(probe.image)
    noise = sigma_levels * np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    return replace(probe, image=Image.fromarray((pixels + noise).round().clip(0, 255).astype(np.uint8)))


_TINTS = (0.04, 0.08, 0.14)

DEGRADATIONS = (
    Degradation((0.85, 0.72, 0.6, 0.5, 0.4, 0.3, 0.2), Probe.shrunk, "{share:.0%} of the size"),
    Degradation((0.4, 0.55, 0.7, 0.9, 1.2, 1.6, 2.2), _blurred, "a blur of {px:.1f} px"),
    Degradation((0.93, 0.86, 0.8, 0.73, 0.66, 0.58, 0.5), _gained, "{strength:.0%} of the brightness"),
    Degradation((1.07, 1.15, 1.23, 1.32, 1.42, 1.55, 1.7), _gained, "{strength:.0%} of the brightness"),
    Degradation(_TINTS, lambda probe, tint: _gained(probe, 1 + tint, 1, 1 - tint), "{strength:.0%} warmer"),
    Degradation(_TINTS, lambda probe, tint: _gained(probe, 1 - tint, 1, 1 + tint), "{strength:.0%} cooler"),
    Degradation((95, 88, 80, 70, 55, 40, 20), _compressed, "JPEG quality {strength:.0f}"),
    Degradation((1.5, 3, 6), _noisy, "noise of {px:.0f} levels"),
)

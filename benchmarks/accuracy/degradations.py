"""Whole photos as a wrong set-up would give them.

They share no code with the degradations by which a model measures its own operating range, and go further.
"""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageFilter

from pvedge.imaging import Pixels

Degradation = Callable[[Image.Image], Image.Image | np.ndarray]


def shrunk(share: float, photo: Image.Image) -> Image.Image:
    return photo.resize((round(share * photo.width), round(share * photo.height)), Image.Resampling.LANCZOS)


def enlarged_again(share: float, photo: Image.Image) -> Image.Image:
    """A digital zoom."""
    return shrunk(share, photo).resize(photo.size, Image.Resampling.BICUBIC)


def defocused(sigma_px: float, photo: Image.Image) -> Image.Image:
    return photo.filter(ImageFilter.GaussianBlur(sigma_px))


def shaken(across_px: int, down_px: int, photo: Image.Image) -> Image.Image:
    return photo.filter(ImageFilter.BoxBlur((across_px / 2, down_px / 2)))


def curved(curve: Callable[[np.ndarray], np.ndarray], photo: Image.Image) -> Image.Image:
    """`curve` maps a row of levels from 0 to 1 to one row, or to a row for each channel."""
    levels = np.broadcast_to(curve(np.linspace(0, 1, 256)), (3, 256))
    return photo.point((255 * levels).round().clip(0, 255).astype(int).ravel().tolist())


def gained(*gains: float) -> Callable[[Image.Image], Image.Image]:
    return partial(curved, lambda levels: np.array(gains)[:, None] * levels)


def saturated(share: float, photo: Image.Image) -> Image.Image:
    return Image.blend(photo.convert("L").convert("RGB"), photo, share)


def raw_bayer(photo: Image.Image) -> Pixels:
    rgb = np.asarray(photo)
    mosaic = rgb[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    return mosaic


def saved(format: str, quality: int, photo: Image.Image) -> Image.Image:
    file = io.BytesIO()
    photo.save(file, format, quality=quality, method=0)
    return Image.open(file).convert("RGB")


def noisy(sigma_levels: float, photo: Image.Image) -> Pixels:
    noise = np.random.default_rng(0).standard_normal((photo.height, photo.width, 3), np.float32)
    return np.asarray((np.asarray(photo) + sigma_levels * noise).round().clip(0, 255), np.uint8)


SWEEP: dict[str, dict[str, Degradation]] = {
    "size": {f"{share:.0%} of the size": partial(shrunk, share) for share in (0.7, 0.5, 0.35, 0.25, 0.15)},
    "focus": {
        **{f"defocus {px} px": partial(defocused, px) for px in (0.7, 1.2, 2, 3, 5)},
        "shaken 8 px across": partial(shaken, 8, 0),
        "shaken 8 px down": partial(shaken, 0, 8),
        "digital zoom x4": partial(enlarged_again, 0.25),
    },
    "exposure": {
        **{f"brightness x{gain}": gained(gain) for gain in (0.5, 0.7, 0.85, 0.95, 1.05, 1.15, 1.3, 1.6)},
        "gamma 0.7": partial(curved, lambda levels: levels**0.7),
        "gamma 1.4": partial(curved, lambda levels: levels**1.4),
        "haze": partial(curved, lambda levels: 0.7 * levels + 0.15),
    },
    "colour": {
        "warm 6%": gained(1.06, 1, 0.94),
        "cool 6%": gained(0.94, 1, 1.06),
        "warm 15%": gained(1.15, 1, 0.85),
        "green 10%": gained(0.9, 1, 0.9),
        "half the saturation": partial(saturated, 0.5),
        "grey": lambda photo: photo.convert("L"),
        "raw Bayer": raw_bayer,
        "undeclared BGR": lambda photo: np.asarray(photo)[..., ::-1].copy(),
        "12 bits in 16": lambda photo: np.asarray(photo).astype(np.uint16) * 16,
    },
    "compression": {
        **{f"JPEG {quality}": partial(saved, "JPEG", quality) for quality in (70, 40, 20, 10)},
        "WebP 20": partial(saved, "WEBP", 20),
    },
    "noise": {f"noise {sigma} levels": partial(noisy, sigma) for sigma in (4, 12)},
    "two at once": {
        "55% of the size, brightness x1.2": lambda photo: gained(1.2)(shrunk(0.55, photo)),
        "55% of the size, JPEG 80": lambda photo: saved("JPEG", 80, shrunk(0.55, photo)),
        "defocus 1.5 px, brightness x0.75": lambda photo: defocused(1.5, gained(0.75)(photo)),
        "defocus 2.5 px, noise 4 levels": lambda photo: noisy(4, defocused(2.5, photo)),
    },
}
"""By kind, then by name."""

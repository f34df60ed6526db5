"""Test tablets for the operating range: cut out of their photos, then damaged and degraded."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageFilter

from pvedge._internal.parallel import ordered_map
from pvedge.data.loader import LoadedTablet, Loader
from pvedge.imaging import Box, Photo, Window
from pvedge.imaging.raster import block_mean
from pvedge.locating.crops import Roi
from pvedge.model import Geometry
from pvedge.synthetic import damage_in_picture
from pvedge.teaching.batch import by_photo


@dataclass(frozen=True, eq=False)
class Probe:
    """A small picture of one located tablet."""

    image: Image.Image
    roi: Roi
    """In pixels of `image`."""
    step_px: int = 1
    """How many pixels of the photo one of `image` spans."""

    @classmethod
    def cut(cls, photo: Photo, roi: Roi, geometries: Sequence[Geometry]) -> "Probe":
        """All that these crops show of the photo, at no more than twice their resolution."""
        windows = [roi.window(each) for each in geometries]
        steps = (
            min(w.width / g.width, w.height / g.height) for w, g in zip(windows, geometries, strict=True)
        )
        step = max(int(min(steps)), 1)
        x0, y0, x1, y1 = box = _box_around(windows, photo)
        image = block_mean(Image.fromarray(photo.squash((x1 - x0, y1 - y0), box)), (step, step))
        return cls(image, _moved(roi, (x0, y0), 1 / step, image), step)

    def shrunk(self, share: float) -> "Probe":
        width, height = (max(round(share * side), 1) for side in self.image.size)
        image = self.image.resize((width, height), Image.Resampling.LANCZOS)
        return replace(self, image=image, roi=_moved(self.roi, (0, 0), width / self.image.width, image))

    def damaged(self, kind: str, severity: float, seed: int) -> "Probe":
        assert self.roi.detection is not None
        outline, rng = self.roi.detection.outline, np.random.default_rng(seed)
        pixels = damage_in_picture(np.asarray(self.image), outline, kind, rng, severity)
        return replace(self, image=Image.fromarray(pixels))


def cut_probes(
    tablets: Sequence[LoadedTablet], geometries: Sequence[Geometry], loader: Loader
) -> list[Probe]:
    """A probe of each tablet, from its photo."""

    def cut(together: Sequence[LoadedTablet]) -> list[Probe]:
        photo = loader.decode(together[0].source)
        return [Probe.cut(photo, each.roi, geometries) for each in together]

    return [probe for each in ordered_map(cut, by_photo(tablets), loader.threads) for probe in each]


def _box_around(windows: Sequence[Window], photo: Photo) -> Box:
    corners = []
    for each in windows:
        cos, sin = (abs(turn(math.radians(each.angle_deg))) for turn in (math.cos, math.sin))
        reach = np.array([cos * each.width + sin * each.height, sin * each.width + cos * each.height]) / 2
        corners += [np.subtract((each.cx, each.cy), reach), np.add((each.cx, each.cy), reach)]
    box = np.array([np.floor(np.min(corners, axis=0)), np.ceil(np.max(corners, axis=0))])
    x0, y0, x1, y1 = box.clip(0, (photo.width, photo.height)).astype(int).ravel().tolist()
    return x0, y0, x1, y1


def _moved(roi: Roi, origin: tuple[int, int], scale: float, image: Image.Image) -> Roi:
    def box(before: Box) -> Box:
        corners = ((np.reshape(before, (2, 2)) - origin) * scale).round().clip(0, image.size)
        x0, y0, x1, y1 = corners.astype(int).ravel().tolist()
        return x0, y0, x1, y1

    detection = roi.detection
    assert detection is not None
    window = detection.window
    cx, cy = (scale * np.subtract((window.cx, window.cy), origin)).tolist()
    detection = replace(
        detection,
        box=box(detection.box),
        outline=(scale * (detection.outline - origin)).astype(np.float32),
        window=Window(cx, cy, scale * window.width, scale * window.height, window.angle_deg),
    )
    return replace(roi, box=box(roi.box), detection=detection)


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

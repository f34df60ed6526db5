"""Objects and empty surfaces, taken from real photos with plain backgrounds.

The masks come from thresholds and GrabCut, never from pvedge's locator, which the scenes measure.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pvedge.imaging import Pixels

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_GRABCUT_PX = 320
_SHADOW_REACH = 0.2
"""How far a photo's real shadow is taken along, as a share of the tablet's length."""


@dataclass(frozen=True)
class Cutout:
    """An object, centred in its arrays."""

    pixels: Floats
    alpha: Floats
    shadow: Floats
    """The gain by which it darkens or tints the surface around it, for each channel."""

    @classmethod
    def of(cls, pixels: Pixels | Floats, mask: Mask, shadow: Floats | None = None) -> "Cutout":
        """Without a real `shadow`, it gets the faint one of diffuse light."""
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        pad = round(_SHADOW_REACH * max(width, height))
        size = (width + 2 * pad, height + 2 * pad)
        shift = np.array([[1, 0, pad - left], [0, 1, pad - top]], np.float64)
        alpha = _blurred(_warped(mask.astype(np.float32), shift, size, 0), 0.8)
        if shadow is None:
            shadow = np.dstack([1 - 0.35 * _blurred(alpha, 0.04 * min(width, height) + 1)] * 3)
        else:
            shadow = _warped(shadow, shift, size, 1)
        return cls(_warped(pixels.astype(np.float32), shift, size, 0), alpha, shadow)

    @property
    def extent_px(self) -> tuple[int, int]:
        """Its width and height."""
        _, _, width, height = cv2.boundingRect((self.alpha > 0.5).astype(np.uint8))
        return width, height

    @property
    def length_px(self) -> float:
        """The greatest distance between two of its points."""
        return _length_px(self.alpha > 0.5)

    def transformed(self, degrees: float, scale: float = 1.0) -> "Cutout":
        """Turned about its centre, and scaled."""
        height, width = self.alpha.shape
        side = round(scale * np.hypot(width, height))
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
        matrix[:, 2] += (side - width) / 2, (side - height) / 2
        smooth = replace(self, pixels=_blurred(self.pixels, 0.4 / scale)) if scale < 1 else self
        pixels, alpha = (_warped(each, matrix, (side, side), 0) for each in (smooth.pixels, self.alpha))
        return Cutout.of(pixels, alpha > 0.5, _warped(self.shadow, matrix, (side, side), 1))

    def lay_on(self, canvas: Floats, x: float, y: float) -> None:
        """Draw it with its centre at (x, y). What lies outside the canvas is cut off."""
        height, width = self.alpha.shape
        left, top = round(x - width / 2), round(y - height / 2)
        under = canvas[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        row, column = max(-top, 0), max(-left, 0)
        part = np.s_[row : row + under.shape[0], column : column + under.shape[1]]
        under *= self.shadow[part]
        under += self.alpha[part][..., None] * (self.pixels[part] - under)


@dataclass(frozen=True)
class RigPhoto:
    """A photo of one tablet, split into the tablet and the surface under it."""

    tablet: Cutout
    light: Floats
    """The empty surface without its texture."""
    texture: Floats
    """What the largest bare strip of the surface adds to `light`."""

    @classmethod
    def of(cls, photo: Pixels) -> "RigPhoto":
        mask = plain_mask(photo)
        reach_px = _SHADOW_REACH * _length_px(mask)
        distance = _distance_px(mask) / reach_px
        light = _fitted_surface(photo, distance > 1)
        # The offset keeps the noise of a black surface from becoming a gain.
        gain = _smoothed((photo + np.float32(10)) / (light + 10), distance * reach_px > 4, 3)
        # A shadow that reaches the photo's edge has to fade beyond it, or it would end in a seam.
        pad = round(reach_px)
        padding = ((pad, pad), (pad, pad), (0, 0))
        pixels, gain = np.pad(photo, padding, "edge"), np.pad(gain, padding, "edge")
        mask = np.pad(mask, pad)
        fade = np.cos(np.pi / 2 * np.clip((_distance_px(mask) / reach_px - 0.3) / 0.7, 0, 1)) ** 2
        tablet = Cutout.of(pixels, mask, (1 + (gain - 1) * fade[..., None]).astype(np.float32))

        left, top, width, height = cv2.boundingRect((distance < 0.5).astype(np.uint8))
        strips = (photo[:top], photo[top + height :], photo[:, :left], photo[:, left + width :])
        return cls(tablet, light, _texture(max(strips, key=np.size)))

    def surface(self, width: int, height: int) -> Floats:
        """The empty surface at any size: its light is stretched, and its texture mirrored."""
        rows, columns, _ = self.texture.shape
        padding = ((0, max(height - rows, 0)), (0, max(width - columns, 0)), (0, 0))
        texture = np.pad(self.texture, padding, "symmetric")[:height, :width]
        return np.asarray(cv2.resize(self.light, (width, height)) + texture, np.float32)


def plain_mask(photo: Pixels) -> Mask:
    """The largest object on a plain background. A threshold finds it, and GrabCut leaves out its shadow."""
    scale = min(_GRABCUT_PX / max(photo.shape), 1)
    small = np.asarray(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    border = np.pad(np.zeros((small.shape[0] - 8, small.shape[1] - 8), bool), 4, constant_values=True)
    contrast = np.linalg.norm(small - np.median(small[border], axis=0), axis=2)
    if np.percentile(contrast[border], 99) < 3:  # A flat backdrop, on which nothing casts a shadow.
        return _enlarged(_without_pinholes(largest_part(_opened(contrast > 12, 5))), photo)
    rough = largest_part(_opened(_above_otsu(contrast), 5))
    labels = np.full(rough.shape, cv2.GC_BGD, np.uint8)
    labels[cv2.dilate(rough.astype(np.uint8), _disc(21)) > 0] = cv2.GC_PR_BGD
    labels[rough] = cv2.GC_PR_FGD
    labels[cv2.erode(rough.astype(np.uint8), _disc(21)) > 0] = cv2.GC_FGD
    cv2.setRNGSeed(0)
    cv2.grabCut(small, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_MASK)
    return _enlarged(_without_pinholes(largest_part(np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)))), photo)


def bean(photo: Pixels) -> Cutout:
    """From a photo of `objects/beans`."""
    return Cutout.of(photo, plain_mask(photo))


def nlm_tablet(photo: Pixels) -> Cutout:
    """One of the two faces in a photo of `nlm-tablets`. The opening removes the rulers."""
    grey = np.median(photo[[0, -1]].reshape(-1, 3), axis=0)
    mask = largest_part(_opened(np.abs(photo - grey).max(axis=2) > 20, 15))
    return Cutout.of(photo, _hull(mask))


def screw(photo: Pixels) -> Cutout | None:
    """From a photo of `objects/screws`, where steel is bluer than wood. None if it hardly is."""
    blueness = _blurred(photo[..., 2].astype(np.float32) - photo[..., 0], 1.5)
    wood = cv2.erode((photo.max(axis=2) > 30).astype(np.uint8), _disc(5)) > 0
    blueness -= np.median(blueness[wood])
    if not (steel := wood & (blueness > 14)).any():
        return None
    mask = _without_pinholes(largest_part(steel))
    is_thin = _length_px(mask) ** 2 > 5 * mask.sum()
    return Cutout.of(photo, mask) if is_thin and np.median(blueness[mask]) > 23 else None


def _texture(bare: Pixels) -> Floats:
    """The fine detail of a bare surface, without its dust, which mirroring would multiply."""
    levels = bare.astype(np.float32)
    detail = levels - _blurred(levels, 8)
    strength = np.abs(_blurred(detail.mean(axis=2), 1.5))
    dust = cv2.dilate((strength > 12 * np.median(strength)).astype(np.uint8), _disc(21)) > 0
    detail[dust] = 0
    return detail


def _fitted_surface(photo: Pixels, bare: Mask) -> Floats:
    """The quadratic in x and y that fits the bare pixels best."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in bare.shape), indexing="ij")
    terms = np.dstack([np.ones_like(x), x, y, x * y, x * x, y * y])
    weights = np.linalg.lstsq(terms[bare][::37], photo[bare][::37].astype(np.float32), rcond=None)[0]
    return np.asarray(terms @ weights, np.float32)


def _enlarged(mask: Mask, photo: Pixels) -> Mask:
    return cv2.resize(_blurred(mask.astype(np.float32), 1), photo.shape[1::-1]) > 0.5


def _distance_px(mask: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5), np.float32)


def _length_px(mask: Mask) -> float:
    corners = cv2.convexHull(np.argwhere(mask).astype(np.int32)).reshape(-1, 2)
    return float(np.linalg.norm(corners[:, None] - corners, axis=2).max())


def _above_otsu(values: NDArray[np.floating]) -> Mask:
    return cv2.threshold(values.clip(0, 255).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[1] > 0


def largest_part(mask: Mask) -> Mask:
    """Its largest connected part."""
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count < 2:
        raise ValueError("nothing stands out from the photo's background")
    return np.asarray(labels == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax())


def _without_pinholes(mask: Mask) -> Mask:
    """Highlights and print are filled. The gaps between spokes are not."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats((~mask).astype(np.uint8))
    return np.asarray(mask | (statistics[:, cv2.CC_STAT_AREA] < 0.004 * mask.sum())[labels])


def _hull(mask: Mask) -> Mask:
    corners = cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, (1,)) > 0


def _opened(mask: Mask, diameter_px: int) -> Mask:
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, _disc(diameter_px)) > 0


def _disc(diameter_px: int) -> NDArray[np.uint8]:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter_px, diameter_px)), np.uint8)


def _blurred(values: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma_px), np.float32)


def _smoothed(gain: Floats, known: Mask, sigma_px: float) -> Floats:
    """Blurred over the known pixels alone, and 1 far from any."""
    weight = known.astype(np.float32)[..., None]
    total = _blurred(weight, sigma_px)[..., None] + 1e-4
    return np.asarray(1 + _blurred((gain - 1) * weight, sigma_px) / total, np.float32)


def _warped(values: Floats, matrix: NDArray[np.generic], size: tuple[int, int], outside: float) -> Floats:
    warped = cv2.warpAffine(values, np.asarray(matrix, np.float64), size, borderValue=(outside,) * 3)
    return np.asarray(warped, np.float32)

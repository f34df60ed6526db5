"""Camera frames, given as arrays."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging.depth import check_bit_depth, filled_bits, to_8_bits
from pvedge.imaging.flattening import flattened
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster


@dataclass(frozen=True, eq=False)
class Frame:
    """An array with its layout declared: `Frame(capture.read()[1], order="bgr")`.

    `pixels` is uint8 or uint16; H x W, or H x W x 1, 3 or 4 (alpha last). `bit_depth` is the number of
    low bits of a uint16 that the camera fills, all 16 by default.
    """

    pixels: NDArray[Any]
    order: Literal["rgb", "bgr"] = "rgb"
    bit_depth: int | None = None


def frame_raster(frame: Frame, bit_depth: int | None) -> Raster:
    """A uint8 frame is not copied. Its own bit depth, if it has one, goes before `bit_depth`."""
    check_bit_depth(frame.bit_depth)
    if frame.order not in ("rgb", "bgr"):
        raise PhotoError(f'the channel order {frame.order!r} is unknown: give "rgb" or "bgr"')
    pixels, bit_depth = _with_channels(np.asarray(frame.pixels)), frame.bit_depth or bit_depth
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise PhotoError(f"an array of {pixels.dtype} has no known scale: give uint8 (0 to 255) or uint16")
    filled = None
    if pixels.itemsize == 2:
        filled = None if bit_depth else filled_bits(int(pixels[..., :3].max()))
        pixels = to_8_bits(pixels, bit_depth or 16)
    elif bit_depth not in (None, 8):
        raise PhotoError(f"a uint8 array cannot hold {bit_depth} bits: give uint16, or no bit depth")
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 255:
        pixels = flattened(Image.fromarray(pixels), None).pixels
    order = frame.order.upper()
    if pixels.shape[2] == 3 and pixels.strides[2] < 0:  # `frame[..., ::-1]` reads three times as fast undone.
        pixels, order = pixels[..., ::-1], order[::-1]
    return Raster(pixels, {1: "L", 3: order, 4: order + "X"}[pixels.shape[2]], filled_bits=filled)


def _with_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise PhotoError(
            f"an array of shape {pixels.shape} is not one picture: give H x W or H x W x 3, channels last"
        )
    check_dimensions(pixels.shape[1], pixels.shape[0])
    return pixels

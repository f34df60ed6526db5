"""HEIC: its primary image. libheif applies the container's rotation, so EXIF's must not be applied again."""

import numpy as np
import pi_heif
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from pvedge.imaging.colour import srgb_transform
from pvedge.imaging.depth import scaled
from pvedge.imaging.flattening import from_pillow
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.heif import check_items
from pvedge.imaging.formats.heif import count_pages as count_pages
from pvedge.imaging.formats.nclx import profile_in
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster

_BLANK_GREENS = 135, 136, 84, 77, 94, 89  # By the matrices of BT.601, 709 and 2020, at full and video range.
_PROBE_STEP_PX, _PROBES_A_SIDE = 16, 4  # No tile is under 64 pixels wide.


def decode(data: bytes) -> Raster:
    check_items(data)
    file = pi_heif.open_heif(data, convert_hdr_to_8bit=True)
    picture = file[file.primary_index]
    check_dimensions(*picture.size)
    profile = profile_in(picture.info)
    if picture.mode in ("L", "RGB"):
        pixels = np.array(picture)  # A copy: a view would not keep libheif's memory alive.
        raster = Raster(np.atleast_3d(pixels), picture.mode, 1, srgb_transform(profile, picture.mode))
    else:
        decoded = picture.data
        image = Image.frombuffer(picture.mode, picture.size, decoded, "raw", picture.mode, picture.stride, 1)
        image.info["icc_profile"] = profile
        raster = scaled(from_pillow(image))  # libheif leaves deep grey at 16 bits.
    if _has_blank_tile(raster.pixels):
        raise damaged("a tile of the HEIC cannot be decoded")
    return raster


def _has_blank_tile(pixels: Pixels) -> bool:
    """libheif reports success when a tile fails, and leaves its Y, Cb and Cr at zero: one exact green."""
    probes = pixels[::_PROBE_STEP_PX, ::_PROBE_STEP_PX]
    if probes.shape[2] != 3 or min(probes.shape[:2]) < _PROBES_A_SIDE:
        return False
    greens = np.where(probes[..., 0] | probes[..., 2], 0, probes[..., 1])
    squares = sliding_window_view(greens, (_PROBES_A_SIDE, _PROBES_A_SIDE))
    suspects = squares[np.isin(squares[..., 0, 0], _BLANK_GREENS)]
    return bool((suspects == suspects[:, :1, :1]).all(axis=(1, 2)).any())

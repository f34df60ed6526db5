"""HEIC: its primary image. libheif applies the container's rotation, so EXIF's must not be applied again."""

import numpy as np
import pi_heif
from PIL import Image

from pvedge.imaging.colour import conversion_for
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.nclx import profile_in
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster


def decode(data: bytes, bit_depth: int | None) -> Raster:
    file = pi_heif.open_heif(data, convert_hdr_to_8bit=True)
    picture = file[file.primary_index]
    check_dimensions(*picture.size)
    profile = profile_in(picture.info)
    if picture.mode in ("L", "RGB"):
        pixels = np.array(picture)  # A copy: a view would not keep libheif's memory alive.
        return Raster(np.atleast_3d(pixels), picture.mode, 1, conversion_for(profile, picture.mode))
    picture.load()
    image = Image.frombuffer(picture.mode, picture.size, picture.data, "raw", picture.mode, picture.stride, 1)
    image.info["icc_profile"] = profile
    return flattened(image, None)

"""A Pillow image of any mode as 8-bit grey or RGB, with alpha laid on white."""

import numpy as np
from PIL import Image

from pvedge._internal.parallel import spread
from pvedge.errors import PhotoError
from pvedge.imaging.colour import conversion_for
from pvedge.imaging.depth import filled_bits, to_8_bits
from pvedge.imaging.formats.nclx import profile_in
from pvedge.imaging.raster import Raster, as_pixels, band_rows


def flattened(image: Image.Image, bit_depth: int | None, orientation: int = 1) -> Raster:
    """Works a band at a time, so that a 200 MP picture is never held more than twice."""
    if image.mode == "F":
        raise PhotoError("floating-point pixels have no known scale: save the photo with 8 or 16 bits")
    layout = "L" if image.mode in ("1", "L", "LA", "La") or image.mode.startswith("I") else "RGB"
    pixels = np.empty((image.height, image.width, len(layout)), np.uint8)
    rows = band_rows(image.width)
    highest_values: list[int] = []

    def fill(top: int) -> None:
        bottom = min(top + rows, image.height)
        # Not crop(), which obeys the host program's MAX_IMAGE_PIXELS.
        band = image.resize(
            (image.width, bottom - top), Image.Resampling.NEAREST, (0, top, image.width, bottom)
        )
        pixels[top:bottom] = as_pixels(_flat_band(band, layout, bit_depth))
        if bit_depth is None and band.mode.startswith("I"):
            highest_values.append(int(np.asarray(band).max()))

    spread(fill, range(0, image.height, rows))
    profile = None if image.mode in ("CMYK", "LAB") else profile_in(image.info)
    filled = filled_bits(max(highest_values)) if highest_values else None
    return Raster(pixels, layout, orientation, conversion_for(profile, layout), filled)


def _flat_band(band: Image.Image, layout: str, bit_depth: int | None) -> Image.Image:
    if band.mode.startswith("I"):
        values = np.asarray(band)
        grey = to_8_bits(values, bit_depth or 16)
        if "transparency" in band.info:
            grey[values == band.info["transparency"]] = 255
        return Image.fromarray(grey)
    if band.mode == "CMYK" and (conversion := conversion_for(band.info.get("icc_profile"), "CMYK")):
        return conversion.exactly(band)
    if band.has_transparency_data:
        with_alpha = band.convert(layout + "A")
        band = Image.new(layout, band.size, "white")
        band.paste(with_alpha, mask=with_alpha)
    return band if band.mode == layout else band.convert(layout)

"""A Pillow image of any mode as grey or RGB, with alpha composited on white."""

from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging.colour import srgb_transform
from pvedge.imaging.depth import Decoded, DeepGrey
from pvedge.imaging.formats.nclx import profile_in
from pvedge.imaging.raster import Raster, as_pixels, map_bands


def from_pillow(image: Image.Image, orientation: int = 1) -> Decoded:
    """As `flattened`, for an image that may have more than 8 bits."""
    if image.mode == "F":
        raise PhotoError("floating-point pixels have no known scale: save the photo with 8 or 16 bits")
    if image.mode.startswith("I"):
        return DeepGrey(image, orientation, srgb_transform(profile_in(image.info), "L"))
    return flattened(image, orientation)


def flattened(image: Image.Image, orientation: int = 1) -> Raster:
    """An 8-bit image as grey or RGB."""
    layout = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    pixels = map_bands(image, lambda band: as_pixels(_flat_band(band, layout)), len(layout))
    profile = None if image.mode in ("CMYK", "LAB") else profile_in(image.info)
    return Raster(pixels, layout, orientation, srgb_transform(profile, layout))


def _flat_band(band: Image.Image, layout: str) -> Image.Image:
    if band.mode == "CMYK" and (conversion := srgb_transform(band.info.get("icc_profile"), "CMYK")):
        return conversion.apply(band)
    if band.has_transparency_data:
        with_alpha = band.convert(layout + "A")
        band = Image.new(layout, band.size, "white")
        band.paste(with_alpha, mask=with_alpha)
    return band if band.mode == layout else band.convert(layout)

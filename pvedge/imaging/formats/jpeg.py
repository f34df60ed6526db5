"""JPEG, decoded strictly: libjpeg would otherwise fill what is missing with grey and only warn."""

import re

import simplejpeg
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging.colour import conversion_for
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.exif import orientation_of
from pvedge.imaging.formats.jpeg_header import END, Header, read_header
from pvedge.imaging.formats.jpeg_pages import count_pages as count_pages
from pvedge.imaging.formats.jpeg_strips import decode_in_strips
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster

_EXIF, _ICC = 0xE1, 0xE2
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_HARMLESS_LEFT_OVER_BYTES = 8  # More than this is the sign of a scan that lost its place.


def decode(data: bytes, bit_depth: int | None) -> Raster:
    header = read_header(data)
    precision, width, height, channels = header.precision, header.width, header.height, header.channels
    check_dimensions(width, height)
    if precision != 8:
        raise PhotoError(f"{precision}-bit JPEG is not supported: save the photo as PNG, TIFF or 8-bit JPEG")
    orientation = orientation_of(b"".join(header.payloads(_EXIF, b"Exif\0\0")[:1]))
    profile = b"".join(part[2:] for part in sorted(header.payloads(_ICC, b"ICC_PROFILE\0")))
    if channels == 4:
        inks = Image.frombytes("CMYK", (width, height), _pixels(data, header, "CMYK").data, "raw", "CMYK;I")
        inks.info["icc_profile"] = profile
        return flattened(inks, None, orientation)
    if channels == 1:
        return Raster(_pixels(data, header, "GRAY"), "L", orientation, conversion_for(profile, "L"))
    # Four bytes a pixel decode as fast as three, and Pillow reads them without a copy.
    pixels = decode_in_strips(data, header)
    if pixels is None:
        pixels = _pixels(data, header, "RGBX")
    return Raster(pixels, "RGBX", orientation, conversion_for(profile, "RGB"))


def _pixels(data: bytes, header: Header, colorspace: str) -> Pixels:
    pixels: Pixels
    try:
        pixels = simplejpeg.decode_jpeg(data, colorspace)
    except ValueError:
        data = _without_quirks(data, header)
        try:
            pixels = simplejpeg.decode_jpeg(data, colorspace)
        except ValueError as error:
            if "subsampling" in str(error):
                raise PhotoError("the JPEG's chroma subsampling is not a usual one: save it again") from error
            left_over = _LEFT_OVER.search(str(error))
            if not left_over or int(left_over[1]) > _HARMLESS_LEFT_OVER_BYTES:
                raise
            # That was the first complaint, and it came at the very end: no other can hide behind it.
            pixels = simplejpeg.decode_jpeg(data, colorspace, strict=False)
    return pixels


def _without_quirks(data: bytes, header: Header) -> bytes:
    """The same picture, less the faults that cameras write and that lose no pixel."""
    scan = data[header.scan_start :]
    # With several scans, a missing end marker may mean that whole scans are missing.
    return header.rebuilt(header.height) + (_properly_ended(scan) if header.has_one_scan else scan)


def _properly_ended(scan: bytes) -> bytes:
    """The scan with an end marker, and without most of the zeros that some cameras pad it with."""
    coded = scan.partition(END)[0]
    return coded[: len(coded.rstrip(b"\0")) + _HARMLESS_LEFT_OVER_BYTES // 2] + END

"""The file formats, told apart by their content. A decoder is imported when it is first needed."""

import re
from importlib import import_module

from pvedge.errors import PhotoError
from pvedge.imaging.raster import Raster

NAMES = "JPEG, HEIC, AVIF, PNG, WebP, TIFF or BMP"
SIGNATURE_BYTES = 64

# Each key names a module here that has `decode(data, bit_depth) -> Raster`.
_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "tiff": rb"II[*+]\x00|MM\x00[*+]",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    "avif": rb"....ftyp(....){0,12}avi[fs]",
    "heic": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
}


def format_of(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def identify(head: bytes) -> str:
    if not head:
        raise PhotoError("the file is empty: copy or take the photo again")
    name = format_of(head)
    if name is None:
        raise PhotoError(f"the file is not a {NAMES} picture: save the photo as one of these")
    return name


def decode(data: bytes, bit_depth: int | None) -> Raster:
    raster: Raster = import_module(f"{__name__}.{identify(data)}").decode(data, bit_depth)
    return raster


def damaged(cause: str) -> PhotoError:
    return PhotoError(f"the picture is damaged or cut short ({cause}): copy or take the photo again")

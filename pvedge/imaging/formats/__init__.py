"""The file formats, told apart by their content. A decoder is imported when it is first needed."""

import re
from importlib import import_module
from types import ModuleType

from pvedge.errors import PhotoError
from pvedge.imaging.depth import Decoded
from pvedge.imaging.geometry import Size

NAMES = "JPEG, HEIC, AVIF, PNG, WebP, TIFF or BMP"
SIGNATURE_BYTES = 64
MAX_COUNTED_PAGES = 1000

# Each key names a module here that has `decode(data) -> Decoded` and `count_pages(data)`.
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


def decode(data: bytes) -> Decoded:
    check_one_page(count_pages(data))
    decoded: Decoded = _module(data).decode(data)
    return decoded


def count_pages(data: bytes) -> int:
    """The pages or frames of a file. Thumbnails, previews, masks, gain maps and depth maps do not count."""
    return int(_module(data).count_pages(data))


def check_one_page(count: int) -> None:
    """A verdict on the first page would pass the defects on the others."""
    if count > 1:
        pages = f"{count}" if count < MAX_COUNTED_PAGES else f"{MAX_COUNTED_PAGES:,} or more"
        raise PhotoError(
            f"the picture has {pages} pages or frames, and a photo is one: save each as a file of its own"
        )


def is_preview(size: Size, full: Size) -> bool:
    """Whether an unlabelled picture is a thumbnail: the same aspect ratio, at half the width or less."""
    (width, height), (full_width, full_height) = size, full
    same_shape = abs(width * full_height - height * full_width) <= full_width + full_height  # To a pixel.
    return same_shape and 2 * width <= full_width + 1


def _module(data: bytes) -> ModuleType:
    return import_module(f"{__name__}.{identify(data)}")


def damaged(cause: str) -> PhotoError:
    return PhotoError(f"the picture is damaged or cut short ({cause}): copy or take the photo again")

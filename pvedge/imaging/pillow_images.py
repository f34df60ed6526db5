"""Photos that are given as Pillow images."""

import os
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO

from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging import formats
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.exif import orientation_in
from pvedge.imaging.limits import check_dimensions, check_file_size
from pvedge.imaging.raster import Raster

# A Pillow image that is not loaded yet has one file position, whichever thread reads it.
_FILE_LOCK = Lock()


def pillow_raster(image: Image.Image, bit_depth: int | None) -> Raster:
    check_dimensions(*image.size)
    with _FILE_LOCK:
        pages = _file_pages(image)
        formats.check_one_page(pages)
        data = _unread_file(image) if pages == 1 else None
        if data is None:
            _load(image)
    if data is not None:
        return formats.decode(data, bit_depth)
    return flattened(image, bit_depth, orientation_in(image.info))


def own_image(image: Image.Image) -> Image.Image:
    """An image that stays as this one is now: its owner may move it on to the next page."""
    with suppress(Exception), _FILE_LOCK:  # Whatever is wrong with the image is met again, as its retake.
        pages = _file_pages(image)
        may_move = getattr(image, "is_animated", False) and (
            image.format != "MPO" or pages > 1 or image.tell()
        )
        # A file that is only opened stays so, for the stricter decoders.
        if may_move or not getattr(image, "tile", None):
            copy = image.copy()
            vars(copy).update(is_animated=pages > 1, n_frames=pages)  # Given whole, it is still refused.
            return copy
    return image


def _load(image: Image.Image) -> None:
    in_memory = image.format in ("AVIF", "WEBP")
    if getattr(image, "tile", None) and getattr(image, "fp", None) is None and not in_memory:
        raise PhotoError("the PIL image's file was closed before it was read: keep it open, or give the path")
    image.load()


def _unread_file(image: Image.Image) -> bytes | None:
    """The file behind an image that is only opened, since Pillow would fill a short scan with grey."""
    file = getattr(image, "fp", None)
    untouched = (
        getattr(image, "tile", None) and not getattr(image, "decoderconfig", None) and image.tell() == 0
    )
    if file is None or not untouched or image.format not in ("JPEG", "MPO", "PNG", "TIFF", "BMP", "AVIF"):
        return None
    return _content(file)


def _content(file: IO[bytes]) -> bytes:
    position = file.tell()
    check_file_size(file.seek(0, os.SEEK_END))
    file.seek(0)
    data = bytes(file.read())
    file.seek(position)
    return data


def _file_pages(image: Image.Image) -> int:
    """The pages of an image that is at its first. One that was moved on stands for that page alone."""
    if not getattr(image, "is_animated", False) or image.tell():
        return 1
    if image.format not in ("MPO", "TIFF"):
        return int(getattr(image, "n_frames", 1))
    # In these two, Pillow counts thumbnails and gain maps as frames.
    with suppress(AttributeError, OSError, ValueError):
        return formats.count_pages(_content(image._fp))  # type: ignore[attr-defined]
    with suppress(OSError, ValueError), Path(os.fsdecode(getattr(image, "filename", ""))).open("rb") as file:
        return formats.count_pages(_content(file))
    return 1 if image.format == "MPO" else int(getattr(image, "n_frames", 1))

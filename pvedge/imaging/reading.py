"""Opening a photo from a path, bytes, a Pillow image or an array."""

import os
import stat
from pathlib import Path

import numpy as np
from PIL import Image

from pvedge._internal.files import StrPath
from pvedge.errors import PhotoError, first_line
from pvedge.imaging import formats
from pvedge.imaging.depth import check_bit_depth
from pvedge.imaging.frames import Frame, frame_raster
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_file_size
from pvedge.imaging.photo import Photo
from pvedge.imaging.pillow_images import pillow_raster
from pvedge.imaging.raster import Raster

Source = StrPath | bytes | bytearray | memoryview | Image.Image | np.ndarray | Frame | Photo


def read_image(source: Source, *, bit_depth: int | None = None) -> Pixels:
    """The photo as a new H x W x 3 uint8 array, upright and in sRGB. Raises `PhotoError`.

    `bit_depth` is the number of low bits that a camera fills in 16-bit pixels, all 16 by default.
    """
    return open_photo(source, bit_depth=bit_depth).pixels()


def open_photo(source: Source, *, bit_depth: int | None = None) -> Photo:
    """Decode a photo, to take crops from it. Raises `PhotoError`.

    A uint8 array is not copied: leave it unchanged for as long as the `Photo` is in use.
    """
    if isinstance(source, Photo):
        return source
    check_bit_depth(bit_depth)
    try:
        return Photo(_raster(source, bit_depth))
    except PhotoError:
        raise
    except MemoryError as error:
        raise PhotoError("there is too little memory for this photo: use a lower resolution") from error
    except Exception as error:  # Decoders raise nearly every type there is on damaged input.
        raise formats.damaged(first_line(error)) from error


def source_name(source: Source) -> str:
    """A file's path, or what kind of thing held the photo."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{type(source).__name__}>"


def _raster(source: Source, bit_depth: int | None) -> Raster:
    if isinstance(source, np.ndarray):
        return frame_raster(Frame(source), bit_depth)
    if isinstance(source, Frame):
        return frame_raster(source, bit_depth)
    if isinstance(source, bytes | bytearray | memoryview):
        check_file_size(len(source))
        return formats.decode(bytes(source), bit_depth)
    if isinstance(source, str | os.PathLike):
        return formats.decode(file_bytes(Path(os.fsdecode(source))), bit_depth)
    if isinstance(source, Image.Image):
        return pillow_raster(source, bit_depth)
    raise PhotoError(f"a {type(source).__name__} is not a photo: give a path, bytes, a PIL image or an array")


def file_bytes(path: Path) -> bytes:
    """The content of a photo's file. Raises `PhotoError`."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe or a device can wait for ever.
            raise PhotoError("this is a folder, pipe or device, not a file: give a photo's path")
        check_file_size(status.st_size)
        with path.open("rb", buffering=0) as file:
            formats.identify(file.read(formats.SIGNATURE_BYTES))  # So that a video is refused unread.
            file.seek(0)
            return file.read()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise PhotoError(f"cannot open the file ({cause}): check its path and permissions") from error

"""Opening a photo from a path, bytes, a Pillow image or an array."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvedge._internal.files import StrPath
from pvedge.errors import PhotoError, first_line
from pvedge.imaging import formats
from pvedge.imaging.depth import Decoded, check_bit_depth, filled_bits, scaled, to_8_bits
from pvedge.imaging.flattening import flattened, from_pillow
from pvedge.imaging.formats.exif import orientation_in
from pvedge.imaging.formats.isolation import PastHostLimit, decode_in_child
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_dimensions, check_file_size
from pvedge.imaging.photo import Photo
from pvedge.imaging.raster import Raster

# A Pillow image that is not loaded yet has one file position, whichever thread reads it.
_FILE_LOCK = Lock()


@dataclass(frozen=True, eq=False)
class Frame:
    """A camera frame: an array with its channel order and bit depth declared.

    Args:
        pixels: uint8 or uint16; H x W, or H x W x 1, 3 or 4 with alpha last.
        order: "rgb", or "bgr" as OpenCV gives.
        bit_depth: How many low bits of a uint16 the camera fills, 8 to 16. By default, all 16.

    Example:
        >>> result = inspector.inspect(pvedge.Frame(capture.read()[1], order="bgr"))
    """

    pixels: NDArray[Any]
    order: Literal["rgb", "bgr"] = "rgb"
    bit_depth: int | None = None


Source = StrPath | bytes | bytearray | memoryview | Image.Image | np.ndarray | Frame | Photo


def read_image(source: Source, *, bit_depth: int | None = None) -> Pixels:
    """Read a photo as upright sRGB pixels.

    Args:
        source: A path, a file's bytes, a PIL image, an RGB array, a `Frame` or a `Photo`.
        bit_depth: How many low bits of 16-bit pixels the camera fills, 8 to 16. By default, all 16.

    Returns:
        A new H x W x 3 uint8 array.

    Raises:
        PhotoError: The photo is missing, damaged, too large, unsupported or has several pages.

    Example:
        >>> pixels = pvedge.read_image("IMG_0042.heic")
    """
    return open_photo(source, bit_depth=bit_depth).pixels()


def open_photo(source: Source, *, bit_depth: int | None = None) -> Photo:
    """Decode a photo once, to take crops from it.

    A uint8 array is not copied: leave it unchanged for as long as the `Photo` is in use.

    Args:
        source: A path, a file's bytes, a PIL image, an RGB array, a `Frame` or a `Photo`.
        bit_depth: How many low bits of 16-bit pixels the camera fills, 8 to 16. By default, all 16.

    Returns:
        The decoded photo.

    Raises:
        PhotoError: The photo is missing, damaged, too large, unsupported or has several pages.

    Example:
        >>> thumbnail = open_photo("tray.jpg").overview((512, 384))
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
    if isinstance(source, np.ndarray | Frame):
        return _frame_raster(source if isinstance(source, Frame) else Frame(source), bit_depth)
    try:
        return scaled(_decode(source), bit_depth)
    except PastHostLimit as large:
        return decode_in_child(large.data, bit_depth)


def _decode(source: Source) -> Decoded:
    if isinstance(source, bytes | bytearray | memoryview):
        check_file_size(len(source))
        return formats.decode(bytes(source))
    if isinstance(source, str | os.PathLike):
        return formats.decode(file_bytes(Path(os.fsdecode(source))))
    if isinstance(source, Image.Image):
        return _decode_pillow(source)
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


def _frame_raster(frame: Frame, bit_depth: int | None) -> Raster:
    """A uint8 frame is not copied. The frame's own bit depth overrides `bit_depth`."""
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
        pixels = flattened(Image.fromarray(pixels)).pixels
    order = frame.order.upper()
    # Undo `frame[..., ::-1]`: three times as fast to read.
    if pixels.shape[2] == 3 and pixels.strides[2] < 0:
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


def _decode_pillow(image: Image.Image) -> Decoded:
    check_dimensions(*image.size)
    with _FILE_LOCK:
        pages = _file_pages(image)
        formats.check_one_page(pages)
        data = _unread_file(image) if pages == 1 else None
        if data is None:
            _load(image)
    if data is not None:
        return formats.decode(data)
    return from_pillow(image, orientation_in(image.info))


def snapshot(image: Image.Image) -> Image.Image:
    """The image, copied if its owner may change it or seek to another page before it is read."""
    with suppress(Exception), _FILE_LOCK:  # Any fault recurs on reading, and is reported then.
        pages = _file_pages(image)
        may_move = getattr(image, "is_animated", False) and (
            image.format != "MPO" or pages > 1 or image.tell()
        )
        # An image that is not loaded yet is left so: its file goes to the strict decoders.
        if may_move or not getattr(image, "tile", None):
            copy = image.copy()
            vars(copy).update(is_animated=pages > 1, n_frames=pages)  # Several pages are still refused.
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
    """The page count of the image's file; 1 if the user has sought to a later page."""
    if not getattr(image, "is_animated", False) or image.tell():
        return 1
    if image.format not in ("MPO", "TIFF"):
        return int(getattr(image, "n_frames", 1))
    # In these two, Pillow counts thumbnails and gain maps as frames, so the file itself is needed.
    # After `load`, only the private `_fp` still refers to a file in memory. The public way to get it back,
    # `seek`, would discard the owner's edits.
    with suppress(AttributeError, OSError, ValueError):
        return formats.count_pages(_content(image._fp))  # type: ignore[attr-defined]
    with suppress(OSError, ValueError), Path(os.fsdecode(getattr(image, "filename", ""))).open("rb") as file:
        return formats.count_pages(_content(file))
    return 1 if image.format == "MPO" else int(getattr(image, "n_frames", 1))

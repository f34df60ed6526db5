"""Tags of EXIF data, the orientation above all.

Pillow's reader warns about faults in other tags, which cameras do write, and in a program that turns
warnings into errors it then loses the orientation.
"""

import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

ORIENTATION_TAG = 0x0112
_LONG = 4


def orientation_in(info: Mapping[Any, Any]) -> int:
    """The orientation, 1 to 8, of a Pillow image with this `info`."""
    if "exif" not in info and (text := info.get("Raw profile type exif")):  # ImageMagick's PNGs
        with suppress(ValueError):
            return orientation_of(bytes.fromhex("".join(text.split("\n")[3:])))
    return orientation_of(info.get("exif") or b"")


def orientation_of(exif: bytes) -> int:
    """1, upright, if the tag is missing or invalid, as viewers have it."""
    tiff = exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    kind, _, field = find_tag(tiff, ORIENTATION_TAG)
    (value,) = struct.unpack_from(byte_order(tiff) + ("I" if kind == _LONG else "H"), field)
    return int(value) if 1 <= value <= 8 else 1


def find_tag(tiff: bytes, wanted: int) -> tuple[int, int, bytes]:
    """A tag's type, count and four bytes of value or offset, in the first directory. Zeros if it has none."""
    order = byte_order(tiff)
    with suppress(struct.error):
        (directory,) = struct.unpack_from(order + "I", tiff, 4)
        (count,) = struct.unpack_from(order + "H", tiff, directory)
        for entry in range(directory + 2, directory + 2 + 12 * count, 12):
            tag, kind, length, field = struct.unpack_from(order + "HHI4s", tiff, entry)
            if tag == wanted:
                return kind, length, field
    return 0, 0, bytes(4)


def byte_order(tiff: bytes) -> str:
    """As `struct` writes it."""
    return "<" if tiff.startswith(b"II") else ">"

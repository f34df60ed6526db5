"""Decoding in a child process, for a picture that is past the host program's `Image.MAX_IMAGE_PIXELS`.

Pillow applies that limit inside its TIFF and AVIF decoders. It is a global that guards the host's own images,
so pvedge does not raise it, even briefly. A child process has a limit of its own.
"""

import pickle
import subprocess
import sys
from contextlib import suppress

from PIL import Image

from pvedge.errors import PhotoError, first_line
from pvedge.imaging import formats
from pvedge.imaging.depth import scaled
from pvedge.imaging.limits import MAX_PIXELS
from pvedge.imaging.raster import Raster


class PastHostLimit(Exception):
    """Raised by a format before it gives `data` to Pillow."""

    def __init__(self, data: bytes) -> None:
        self.data = data


def check_host_limit(data: bytes, pixels: int) -> None:
    if Image.MAX_IMAGE_PIXELS is not None and pixels > Image.MAX_IMAGE_PIXELS:
        raise PastHostLimit(data)


def decode_in_child(data: bytes, bit_depth: int | None) -> Raster:
    """The file in 8 bits. Raises `PhotoError`."""
    result = None
    if sys.executable and not getattr(sys, "frozen", False):  # A frozen app would start itself again.
        # `-m` would put the working folder on the module path, and it holds the user's files.
        code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _child; _child()"
        pipe, command = subprocess.PIPE, [sys.executable, "-c", code]
        with (
            suppress(OSError, EOFError, pickle.UnpicklingError),
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child,
        ):
            assert child.stdin and child.stdout
            with child.stdin:
                pickle.dump((data, bit_depth), child.stdin, pickle.HIGHEST_PROTOCOL)
            result = pickle.load(child.stdout)
    if isinstance(result, Raster):
        return result
    raise result or PhotoError(
        "the picture is past Pillow's MAX_IMAGE_PIXELS, and decoding it in a child process failed: "
        "raise that limit, or save the photo as JPEG or PNG"
    )


def _child() -> None:
    Image.MAX_IMAGE_PIXELS = 2 * MAX_PIXELS  # AVIF gets half of it.
    data, bit_depth = pickle.load(sys.stdin.buffer)
    result: Raster | Exception
    try:
        result = scaled(formats.decode(data), bit_depth)
    except (PhotoError, MemoryError) as error:
        result = error
    except Exception as error:  # Decoders raise nearly every type there is on damaged input.
        result = formats.damaged(first_line(error))
    pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)

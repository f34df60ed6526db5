"""What a photo is called, and known by."""

import hashlib
import os
from pathlib import Path

from pvedge.imaging.photo import Photo
from pvedge.imaging.reading import Source


def source_name(source: Source) -> str:
    """A file's path, or what kind of thing held the photo."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{type(source).__name__}>"


def source_sha256(source: Source, photo: Photo) -> str:
    """The hash of the file that `photo` was opened from, or of its pixels if there was none."""
    if isinstance(source, str | os.PathLike):
        source = Path(source).read_bytes()
    return hashlib.sha256(source if isinstance(source, bytes) else photo.pixels().data).hexdigest()

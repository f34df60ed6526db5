"""What a photo is called in a result."""

import os

from pvedge.imaging.reading import Source


def source_name(source: Source) -> str:
    """A file's path, or what kind of thing held the photo."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{type(source).__name__}>"

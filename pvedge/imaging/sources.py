"""Several photos, given in any of the ways that one can be."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from pvedge.imaging.finding import find_photos
from pvedge.imaging.photo import Photo
from pvedge.imaging.reading import Frame, Source, snapshot

Sources = Source | Iterable[Source]


def each_source(sources: Sources) -> Iterator[Source]:
    """Folders as their photos, and buffers as copies: a camera may refill one while its frame waits."""
    alone = isinstance(
        sources, str | os.PathLike | bytes | bytearray | memoryview | Image.Image | Frame | Photo
    )
    if alone or (isinstance(sources, np.ndarray) and sources.ndim < 4):
        sources = [sources]  # type: ignore[list-item]
    elif isinstance(sources, ImageSequence.Iterator):  # Its first page is the whole image, which is refused.
        sources = (page.copy() for page in sources)
    for source in sources:  # type: ignore[union-attr]
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            yield from find_photos([source])
        elif isinstance(source, Frame):
            yield replace(source, pixels=np.array(source.pixels))
        elif isinstance(source, np.ndarray):
            yield source.copy()
        elif isinstance(source, bytearray | memoryview):
            yield bytes(source)
        elif isinstance(source, Image.Image):
            yield snapshot(source)
        else:
            yield source  # type: ignore[misc]

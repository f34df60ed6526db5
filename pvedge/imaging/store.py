"""Crops on disk: 50,000 of them take 7.5 GB, which the page cache holds only where there is room."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from pvedge.errors import PvedgeError
from pvedge.imaging.geometry import Pixels, Size


class CropStore:
    """Equally sized crops, by number. Safe to share between threads."""

    def __init__(self, file: IO[bytes], size: Size) -> None:
        self.size = size
        self._file = file
        self._shape = (size[1], size[0], 3)
        self._crop_bytes = size[0] * size[1] * 3
        self._count = 0
        self._lock = threading.Lock()

    def add(self, crop: Pixels) -> int:
        """Store a crop and give its number."""
        with self._lock:
            try:
                self._file.seek(self._count * self._crop_bytes)
                self._file.write(crop.tobytes())
                self._file.flush()
            except OSError as error:
                raise PvedgeError(
                    f"cannot keep the crops beside the output ({error.strerror}): "
                    f"choose a disk with {self._crop_bytes // 1000} kB free for each photo"
                ) from error
            self._count += 1
            return self._count - 1

    def __getitem__(self, number: int) -> Pixels:
        with self._lock:
            self._file.seek(number * self._crop_bytes)
            data = self._file.read(self._crop_bytes)
        return np.frombuffer(data, np.uint8).reshape(self._shape)


@contextmanager
def crop_store(beside: Path, size: Size) -> Iterator[CropStore]:
    """A store that leaves nothing behind, even after a kill. It avoids /tmp, which is often memory."""
    folder = next(parent for parent in beside.absolute().parents if parent.exists())
    with tempfile.TemporaryFile(dir=folder) as file:
        yield CropStore(file, size)

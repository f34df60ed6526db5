"""Warnings of what a folder holds that `inspect` would judge, and a station does not."""

import os
import re
import time
from collections.abc import Callable, Iterable

from pvedge.data.samples import some
from pvedge.imaging import formats
from pvedge.station.known_files import Stamp
from pvedge.station.sources.arrivals import PATIENCE_S

# It may be another station's log. To open and close it would end this process's locks on it.
_DATABASE = re.compile(r"(\.(db|sqlite3?|lock)|-wal|-shm)$", re.IGNORECASE)


class IgnoredFiles:
    """Each is named once, after it has stayed as it is for too long to be on its way to another name."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._waiting: dict[tuple[str, Stamp | None], float] = {}
        self._dealt_with: set[int] = set()  # Hashes, as there may be a text file beside every photo.

    def review(self, files: Iterable[tuple[str, Stamp | None]]) -> None:
        """Take all that one scan has passed over."""
        now, dealt_with, waiting = time.monotonic(), set(), {}
        for file in files:
            if hash(file) in self._dealt_with:
                dealt_with.add(hash(file))
            else:
                waiting[file] = self._waiting.get(file, now)
        self._dealt_with, self._waiting = dealt_with, waiting
        self.flush(PATIENCE_S)

    def flush(self, least_age_s: float = 0) -> None:
        """Name the photos that were first seen at least so long ago."""
        due = [file for file, since in self._waiting.items() if time.monotonic() >= since + least_age_s]
        for file in due:
            del self._waiting[file]
            self._dealt_with.add(hash(file))
        if photos := sorted(path for path, stamp in due if _may_be_photo(path, stamp)):
            self._warn(
                f"no record for {some(photos)}: a photo must be a file, "
                "with a photo's name that is neither hidden nor temporary"
            )


def _may_be_photo(path: str, stamp: Stamp | None) -> bool:
    if stamp is None:  # A pipe, or a link to nothing.
        return os.path.lexists(path)
    if _DATABASE.search(path):
        return False
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return formats.format_of(file.read(formats.SIGNATURE_BYTES)) is not None
    except OSError:
        return False

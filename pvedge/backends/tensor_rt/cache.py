"""The disk cache of TensorRT engines and timing caches.

A file is named `KEY-CHECKSUM.SUFFIX` and holds only TensorRT's own bytes. So trtexec can load it, and a stale
or damaged one is detected from its name before TensorRT reads it.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pvedge._internal.files import atomic_write
from pvedge.errors import PvedgeError


def read(key: bytes, suffix: str) -> bytes | None:
    """What was last kept under `key`, if it is intact."""
    for folder in _folders():
        with suppress(OSError):
            for file in folder.glob(f"{_hash(key)}-*{suffix}"):
                data = file.read_bytes()
                if file.name == _name(key, data, suffix):
                    return data
    return None


def write(key: bytes, suffix: str, data: bytes) -> Path | None:
    """Keep `data` in place of what `key` held. Gives its file, or None where no folder can be written."""
    for folder in _folders():
        file = folder / _name(key, data, suffix)
        with suppress(PvedgeError, OSError):
            with atomic_write(file) as output:
                output.write(data)
            for older in set(folder.glob(f"{_hash(key)}-*{suffix}")) - {file}:
                older.unlink(missing_ok=True)
            return file
    return None


def _folders() -> Iterator[Path]:
    with suppress(RuntimeError):  # A service or container may have no home.
        named = os.environ.get("PVEDGE_CACHE")
        yield Path(
            named or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pvedge"), "tensorrt"
        )
    if sys.platform == "win32":
        return
    with suppress(OSError):
        fallback = Path(tempfile.gettempdir(), f"pvedge-tensorrt-{os.getuid()}")
        fallback.mkdir(mode=0o700, exist_ok=True)
        # An engine is machine code, so it is never taken from a folder that someone else could have filled.
        status = fallback.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            yield fallback


def _name(key: bytes, data: bytes, suffix: str) -> str:
    return f"{_hash(key)}-{_hash(data)}{suffix}"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]

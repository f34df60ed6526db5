"""The sources that a station can watch: folders, videos, cameras and streams."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.errors import PvedgeError, require_extra
from pvedge.station.addresses import without_credentials
from pvedge.station.sources.context import SourceContext

__all__ = ["SourceContext", "open_source"]

_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_DEVICE = re.compile(r"/dev/(video\d+|v4l/.+)")
_CAMERA_NUMBER = re.compile(r"[0-9]{1,2}")


def open_source(source: StrPath | int) -> Callable[[SourceContext], None]:
    """The function that runs `source` into a station. Raises at once if the source can never work."""
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if text and not isinstance(source, int) and not _STREAM.match(text) and Path(text).is_dir():
        from pvedge.station.sources.folder import watch_folder

        return partial(watch_folder, text)
    live = _STREAM.match(text) or _DEVICE.fullmatch(text) or _CAMERA_NUMBER.fullmatch(text)
    if not (live or Path(text).is_file()):
        shown = without_credentials(text) if re.search("@|:/", text) else text
        raise PvedgeError(
            f"there is nothing at {shown!r}: give a folder, a video, a camera's number or an rtsp:// URL"
        )
    require_extra("video", "a camera, a video or a stream", "cv2")
    from pvedge.station.sources import video

    if _STREAM.match(text):
        return partial(video.watch_live, "stream", text, without_credentials(text))
    if live:
        return partial(video.watch_live, "camera", text, f"camera {text}")
    video.check_file(text)
    return partial(video.play_file, text)

"""Cameras, streams and video files as sources of parts."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from pvedge.errors import PvedgeError
from pvedge.imaging import formats
from pvedge.station.file_index import FileIndex, FileStat, IndexedFile
from pvedge.station.parts import Content, Part, Unreadable, file_sha256
from pvedge.station.sources.capture import Capture, Kind, open_capture
from pvedge.station.sources.context import SourceContext

_RETRY_S = 1.0
_SPARE_FRAMES = 2  # Many containers only estimate their count.


def watch_live(kind: Kind, address: str, name: str, context: SourceContext) -> None:
    """Read every frame as it comes, so none goes stale. While the queue is full they are skipped."""
    number = 0
    while not context.pipeline.stopping:
        with open_capture(kind, address) as capture:
            for frame in _frames(capture, context):
                number += 1
                context.found(name)
                context.pipeline.offer(partial(Part, f"{name}#{number}", frame))
        if context.pipeline.stopping or (context.once and number):
            return
        context.lost(f"{name} gives no frames: check its power, cable, address and credentials")
        context.pause(_RETRY_S)


def check_file(path: str) -> None:
    with Path(path).open("rb") as file:
        if formats.format_of(file.read(formats.SIGNATURE_BYTES)):
            raise PvedgeError(f"{path} is one photo: watch its folder, or use `pvedge inspect`")
    with _open_file(path) as capture:
        # FFmpeg plays a text file as pictures of its text.
        if capture.codec == "ansi" or next(iter(capture), None) is None:
            raise PvedgeError(f"{path} is not a video, or is damaged: give a video, a folder or a camera")


def play_file(path: str, context: SourceContext) -> None:
    """Submit every frame at the station's pace, resuming after the last one that has a record."""
    entry = _progress(path, context.log)
    done, number = entry.frames, 0
    with _open_file(path) as capture:
        for number, frame in enumerate(_frames(capture, context), 1):
            if number > done:
                context.pipeline.put(
                    Part(f"{path}#{number}", frame, index_entry=replace(entry, frames=number))
                )
    # Where the rate varies, the count is too high but the last frame's time is right.
    count = capture.frame_count
    missing = count - max(number, capture.position_ms / 1000 * capture.frame_rate + 1)
    if missing > _SPARE_FRAMES and number >= done and not context.pipeline.stopping:
        cut = Unreadable(f"the video breaks off after {number} of {count:.0f} frames: copy it again")
        context.pipeline.put(Part(f"{path}#{number + 1}", cut, index_entry=replace(entry, frames=number + 1)))


def _open_file(path: str) -> AbstractContextManager[Capture]:
    # FFmpeg takes a name with a colon for a protocol, unless it is a whole path.
    return open_capture("file", os.path.realpath(path))


def _progress(path: str, log: Path) -> IndexedFile:
    file = Path(path).resolve()
    stat = FileStat.of(file.stat())
    with closing(FileIndex(log)) as index:
        before = index.lookup([str(file)]).get(str(file))
    if before and before.stat == stat:
        return before
    entry = IndexedFile(str(file), stat, file_sha256(file))
    return replace(entry, frames=before.frames) if before and before.same_content(entry) else entry


def _frames(capture: Capture, context: SourceContext) -> Iterator[Content]:
    return takewhile(lambda _: not context.pipeline.stopping, capture)

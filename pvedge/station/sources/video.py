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
from pvedge.station.known_files import FileMark, KnownFiles, Stamp
from pvedge.station.parts import Content, Part, Unreadable, file_sha256
from pvedge.station.sources.capture import Capture, Kind, open_capture
from pvedge.station.sources.feed import Feed

_RETRY_S = 1.0
_SPARE_FRAMES = 2  # Many containers only estimate their count.


def watch_live(kind: Kind, address: str, name: str, feed: Feed) -> None:
    """Every frame is read as it comes, so none goes stale in a buffer. Those with no place are skipped."""
    number = 0
    while not feed.conveyor.stopping:
        with open_capture(kind, address) as capture:
            for frame in _frames(capture, feed):
                number += 1
                feed.found(name)
                feed.conveyor.offer(partial(Part, f"{name}#{number}", frame))
        if feed.conveyor.stopping or (feed.once and number):
            return
        feed.lost(f"{name} gives no frames: check its power, cable, address and credentials")
        feed.pause(_RETRY_S)


def check_file(path: str) -> None:
    with Path(path).open("rb") as file:
        if formats.format_of(file.read(formats.SIGNATURE_BYTES)):
            raise PvedgeError(f"{path} is one photo: watch its folder, or use `pvedge inspect`")
    with _open_file(path) as capture:
        # FFmpeg plays a text file as pictures of its text.
        if capture.codec == "ansi" or next(iter(capture), None) is None:
            raise PvedgeError(f"{path} is not a video, or is damaged: give a video, a folder or a camera")


def play_file(path: str, feed: Feed) -> None:
    """Every frame, at the station's pace, from the first that has no record."""
    mark = _progress(path, feed.log)
    done, number = mark.frames, 0
    with _open_file(path) as capture:
        for number, frame in enumerate(_frames(capture, feed), 1):
            if number > done:
                feed.conveyor.put(Part(f"{path}#{number}", frame, mark=replace(mark, frames=number)))
    # Where the rate varies, the count is too high but the last frame's time is right.
    count = capture.frame_count
    missing = count - max(number, capture.position_ms / 1000 * capture.frame_rate + 1)
    if missing > _SPARE_FRAMES and number >= done and not feed.conveyor.stopping:
        cut = Unreadable(f"the video breaks off after {number} of {count:.0f} frames: copy it again")
        feed.conveyor.put(Part(f"{path}#{number + 1}", cut, mark=replace(mark, frames=number + 1)))


def _open_file(path: str) -> AbstractContextManager[Capture]:
    # FFmpeg takes a name with a colon for a protocol, unless it is a whole path.
    return open_capture("file", os.path.realpath(path))


def _progress(path: str, log: Path) -> FileMark:
    file = Path(path).resolve()
    stamp = Stamp.of(file.stat())
    with closing(KnownFiles(log)) as known:
        before = known.at([str(file)]).get(str(file))
    if before and before.stamp == stamp:
        return before
    mark = FileMark(str(file), stamp, file_sha256(file))
    return replace(mark, frames=before.frames) if before and before.holds_same(mark) else mark


def _frames(capture: Capture, feed: Feed) -> Iterator[Content]:
    return takewhile(lambda _: not feed.conveyor.stopping, capture)

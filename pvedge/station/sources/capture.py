"""The frames of a video, stream or camera, decoded in a child process and checked for damage.

FFmpeg's log is global to a process, and prints URLs with their passwords. In a child, it is about this source
alone and reaches no terminal, and a decoder that crashes does not take the station with it.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np

from pvedge.errors import PvedgeError
from pvedge.imaging import Frame
from pvedge.station.parts import Content, Unreadable

LOG_LINE = re.compile(rb"\[OPENCV:FFMPEG:(\d+)\] ?(.*)")

_ERROR_LEVEL = 16
# What FFmpeg reports below the level of an error. A lost H.264 frame shows only as a gap, at debug level.
_LOSS = re.compile(
    rb"concealing|Frame num gap|corrupt|missed \d+ packets|Continuity check failed", re.IGNORECASE
)
# Many cameras write faulty SEI messages, which hold no pixels.
_HARMLESS = re.compile(rb"SEI type \d+")
# A demuxer may report a packet this many frames before the decoder gets it, so it may be the key frame's.
_READ_AHEAD_FRAMES = 2

Kind = Literal["file", "stream", "camera"]

_DAMAGED = Unreadable(
    "the frame is damaged, or is predicted from a damaged one: check the network, or copy the video again"
)
_CRASHED = Unreadable("the decoder crashed: check the camera, or copy the video again")
_PROGRAM = Path(__file__).with_name("capture_process.py")
_DEBUG_LOG = {"OPENCV_FFMPEG_LOGLEVEL": "48", "OPENCV_LOG_LEVEL": "SILENT"}
_PIPE_BYTES = 1 << 20


class DamageTracker:
    """Marks frames as damaged from an FFmpeg error until the next clean key frame.

    A decoder conceals lost data with earlier frames, and so can paint a good tablet over a cracked one.
    OpenCV returns such a frame like any other: only FFmpeg's log tells.
    """

    def __init__(self) -> None:
        self._damaged = self._awaits_key_packet = False
        self._frames_since_report = 0

    def read_log(self, line: bytes) -> None:
        """Process one line of FFmpeg's log."""
        found = LOG_LINE.search(line)
        is_error = found and int(found[1]) <= _ERROR_LEVEL and not _HARMLESS.match(found[2])
        if is_error or _LOSS.search(line):
            self._damaged = self._awaits_key_packet = True
            self._frames_since_report = 0

    def is_damaged(self, *, key_packet: bool, intra: bool) -> bool:
        """Process the next frame. With reordering, a key packet is read before its frame is returned."""
        if key_packet and self._frames_since_report > _READ_AHEAD_FRAMES:
            self._awaits_key_packet = False
        if intra and not self._awaits_key_packet:
            self._damaged = False
        self._frames_since_report += 1
        return self._damaged


class Capture:
    """Iterates over the frames that the child process sends. A source that cannot be opened has none."""

    def __init__(self, kind: Kind, output: BufferedReader, marker: bytes) -> None:
        self._output, self._marker = output, marker
        lines: list[bytes] = []
        if not (first := self._receive(lines.append)):
            raise PvedgeError("OpenCV failed to start: check that `import cv2` works, or install it again")
        source, _ = first
        self.codec: str = source["codec"]
        self.frame_count: float = source["count"]
        self.frame_rate: float = source["rate"]
        self.position_ms = 0.0
        """The timestamp of the latest frame."""
        self._is_jpeg = source["is_jpeg"]
        if source["opened"] and kind != "camera" and not (self._is_jpeg or any(map(LOG_LINE.search, lines))):
            raise PvedgeError(
                "this OpenCV hides FFmpeg's log, so damaged frames would pass: "
                "install opencv-python-headless, or use MJPEG"
            )

    def __iter__(self) -> Iterator[Content]:
        """A JPEG comes undecoded, to be checked as strictly as a photo."""
        damage = DamageTracker()
        while message := self._receive(damage.read_log):
            fields, pixels = message
            if not fields:
                return
            self.position_ms = fields["position_ms"]
            if self._is_jpeg and pixels.ndim < 3:
                yield pixels.tobytes()
            elif damage.is_damaged(key_packet=fields["key_packet"], intra=fields["intra"]):
                yield _DAMAGED
            else:
                yield Frame(pixels, order="bgr")
        yield _CRASHED

    def _receive(self, on_log: Callable[[bytes], None]) -> tuple[dict[str, Any], np.ndarray] | None:
        """None if the process ended before a whole message came."""
        for line in self._output:
            if not line.startswith(self._marker):
                on_log(line)
                continue
            fields = json.loads(line.removeprefix(self._marker))
            pixels = np.empty(fields.get("shape", 0), np.uint8)
            self._output.readinto(pixels.data)
            return (fields, pixels) if self._output.read(len(self._marker)) == self._marker else None
        return None


@contextmanager
def open_capture(kind: Kind, address: str) -> Iterator[Capture]:
    marker = os.urandom(16).hex()
    # Any user can read a command line, so the address goes by stdin.
    request = json.dumps({"kind": kind, "address": address, "marker": marker, "path": [*map(str, sys.path)]})
    with subprocess.Popen(
        [sys.executable, "-u", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | _DEBUG_LOG,
        pipesize=_PIPE_BYTES,
    ) as process:
        try:
            assert process.stdin
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(request.encode())
            yield Capture(kind, cast(BufferedReader, process.stdout), marker.encode())
        finally:
            process.kill()

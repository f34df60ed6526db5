"""The frames of a video, stream or camera, read in a process of their own.

FFmpeg's log is one for a whole process, and shows an address with its password. In a child, it is about this
source alone and reaches no terminal; and a decoder that crashes does not take the station along.
"""

import json
import os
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
from pvedge.station.sources.damage import LOG_LINE, DamageTracker

Kind = Literal["file", "stream", "camera"]

_DAMAGED = Unreadable(
    "the frame is damaged, or is predicted from a damaged one: check the network, or copy the video again"
)
_CRASHED = Unreadable("the decoder crashed: check the camera, or copy the video again")
_PROGRAM = Path(__file__).with_name("capture_process.py")
_DEBUG_LOG = {"OPENCV_FFMPEG_LOGLEVEL": "48", "OPENCV_LOG_LEVEL": "SILENT"}
_PIPE_BYTES = 1 << 20


class Capture:
    """A source that cannot be opened has no frames."""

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
        """Of the latest frame."""
        self._is_jpeg = source["is_jpeg"]
        if source["opened"] and kind != "camera" and not (self._is_jpeg or any(map(LOG_LINE.search, lines))):
            raise PvedgeError(
                "this OpenCV hides FFmpeg's log, so damaged frames would pass: "
                "install opencv-python-headless, or use MJPEG"
            )

    def __iter__(self) -> Iterator[Content]:
        """A JPEG comes undecoded, to be checked as strictly as a photo."""
        damage = DamageTracker()
        while message := self._receive(damage.hear):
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

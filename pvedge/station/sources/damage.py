"""Which frames of a compressed video cannot be trusted.

A decoder fills what is lost or corrupt from earlier frames, and so can paint a good tablet over a cracked
one. OpenCV hands such a frame on as any other: only FFmpeg's log tells.
"""

import re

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


class DamageTracker:
    """From a report of damage on, every frame is damaged until a key frame that came in without one."""

    def __init__(self) -> None:
        self._damaged = self._awaits_key_packet = False
        self._frames_since_report = 0

    def hear(self, line: bytes) -> None:
        """Take a line of the log."""
        found = LOG_LINE.search(line)
        is_error = found and int(found[1]) <= _ERROR_LEVEL and not _HARMLESS.match(found[2])
        if is_error or _LOSS.search(line):
            self._damaged = self._awaits_key_packet = True
            self._frames_since_report = 0

    def is_damaged(self, *, key_packet: bool, intra: bool) -> bool:
        """Take the next frame. Frames are reordered, so a key packet goes in before its frame comes out."""
        if key_packet and self._frames_since_report > _READ_AHEAD_FRAMES:
            self._awaits_key_packet = False
        if intra and not self._awaits_key_packet:
            self._damaged = False
        self._frames_since_report += 1
        return self._damaged

"""The program that reads one video, stream or camera with OpenCV. `capture.py` runs it.

It takes a JSON request on stdin. On stdout, between FFmpeg's log lines, it writes messages: a line of the
request's marker and JSON, then any pixels, then the marker again. The first describes the source, and
an empty one is the last. It imports nothing of pvedge.
"""

import json
import signal
import sys
from typing import Any

_TIMEOUT_MS = 5000


def _open(kind: str, address: str) -> Any:
    import cv2

    if kind == "camera":
        capture = (
            cv2.VideoCapture(int(address)) if address.isdigit() else cv2.VideoCapture(address, cv2.CAP_V4L2)
        )
        # A camera defaults to 640 x 480. Asked for too much, it picks its largest size.
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, 10_000)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 10_000)
    else:
        # With one thread, what FFmpeg logs about a frame comes before that frame, and not amid another.
        settings = [cv2.CAP_PROP_N_THREADS, 1]
        if kind == "stream":
            settings += [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                _TIMEOUT_MS,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                _TIMEOUT_MS,
            ]
        capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, settings)
    return capture


def _send(marker: bytes, fields: dict[str, Any], payload: bytes | memoryview = b"") -> None:
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.writelines((b"\n", marker, json.dumps(fields).encode(), b"\n", payload, marker))


def main() -> None:
    # Ctrl-C and systemd signal this process too. If it ended first, a video would seem to break off.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    request = json.load(sys.stdin)
    sys.path[:] = request["path"]
    import cv2

    marker, capture = request["marker"].encode(), _open(request["kind"], request["address"])
    codec = (int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
    # OpenCV's decoders fill in what a JPEG lacks, so JPEGs are passed on as they came.
    undecoded = (cv2.CAP_PROP_CONVERT_RGB, 0) if request["kind"] == "camera" else (cv2.CAP_PROP_FORMAT, -1)
    is_jpeg = codec.upper() in ("MJPG", "MJPE", "JPEG") and capture.set(*undecoded)
    count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    _send(
        marker,
        {"opened": capture.isOpened(), "codec": codec, "is_jpeg": is_jpeg, "count": count, "rate": rate},
    )
    while (pixels := capture.read()[1]) is not None:
        fields = {
            "shape": pixels.shape,
            "position_ms": capture.get(cv2.CAP_PROP_POS_MSEC),
            "key_packet": capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME) > 0,
            "intra": capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I"),
        }
        _send(marker, fields, pixels.data)
    _send(marker, {})


if __name__ == "__main__":
    main()

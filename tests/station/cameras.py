"""Network cameras on loopback, and what they show."""

import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tests.station.rig import Server, free_port, require

SYSTEM_PYTHON = "/usr/bin/python3"
PASSWORD = "hunter2"


def run_pipeline(description):
    _require_gstreamer()
    subprocess.run([SYSTEM_PYTHON, Path(__file__).with_name("pipeline.py"), description], check=True)


def jpeg_source(folder, pictures, *, loop=False):
    """The start of a pipeline that gives `pictures`, 20 a second."""
    for number, picture in enumerate(pictures):
        (folder / f"{number}.jpg").write_bytes(picture)
    return f'multifilesrc location="{folder}/%d.jpg" loop={loop} caps=image/jpeg,framerate=20/1 ! jpegdec'


@contextmanager
def rtsp_camera(pipeline):
    """`pipeline` ends in an RTP payloader."""
    _require_gstreamer()
    port, script = free_port(), Path(__file__).with_name("rtsp_server.py")
    server = Server(port, [SYSTEM_PYTHON, script, str(port), pipeline, "admin", PASSWORD])
    server.address = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/belt"
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def mjpeg_camera(frames, *, lengths=True):
    """The address of a stream that gives `frames` once."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for frame in frames:
                length = f"Content-Length: {len(frame)}\r\n" if lengths else ""
                self.wfile.write(
                    f"--frame\r\nContent-Type: image/jpeg\r\n{length}\r\n".encode() + frame + b"\r\n"
                )
            self.wfile.write(b"--frame--\r\n")

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/video"


def _require_gstreamer():
    probe = [SYSTEM_PYTHON, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    present = Path(SYSTEM_PYTHON).exists() and not subprocess.run(probe, capture_output=True).returncode
    require(present, "GStreamer's RTSP server")

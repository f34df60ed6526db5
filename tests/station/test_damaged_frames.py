"""A decoder fills what a frame lacks from the frames before it. Such a frame is never judged."""

import hashlib
import re
import subprocess

import cv2
import numpy as np
import pytest

import pvedge
from pvedge.errors import PvedgeError
from pvedge.station.sources import capture
from pvedge.station.sources.capture import DamageTracker
from tests.station.cameras import jpeg_source, mjpeg_camera, rtsp_camera, run_pipeline
from tests.station.rig import good, stained, wait_until, watching

GROUP = 8
FRAMES = 4 * GROUP
ENCODER = f"videoconvert ! openh264enc gop-size={GROUP} scene-change-detection=false qp-max=24"

CUTS = {
    "cut short": lambda data: data[: len(data) // 3],
    "cut and ended": lambda data: data[: len(data) // 3] + data[-2:],
    "with a hole": lambda data: data[: len(data) // 3] + data[2 * len(data) // 3 :],
}
each_cut = pytest.mark.parametrize("cut", CUTS.values(), ids=CUTS)


def outcomes(station):
    return [each.cause if each.verdict == "retake" else each.verdict for each in station.records]


def write_video(path, codec, pictures):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 10, (320, 240))
    for picture in pictures:
        writer.write(pvedge.read_image(picture)[..., ::-1].copy())
    writer.release()
    return path


def true_frames(path):
    """The hash of each frame of an undamaged video, by OpenCV alone."""
    video, hashes = cv2.VideoCapture(str(path)), []
    while (pixels := video.read()[1]) is not None:
        hashes.append(hashlib.sha256(pixels).hexdigest())
    return hashes


def assert_only_true_frames_are_judged(station, hashes):
    judged = [each.image_sha256 for each in station.records if each.cause != "unreadable"]
    assert set(judged) <= set(hashes)
    assert {each.verdict for each in station.records if each.cause == "unreadable"} == {"retake"}
    assert station.records[-1].cause != "unreadable", "it never recovered"


@pytest.fixture(scope="module")
def h264(tmp_path_factory):
    """A bare stream of one slice a frame, with a key frame at the start of each group."""
    folder = tmp_path_factory.mktemp("h264")
    source = jpeg_source(folder, [good(number % 12) for number in range(FRAMES)])
    run_pipeline(f'{source} ! {ENCODER} ! filesink location="{folder}/clean.h264"')
    return folder / "clean.h264"


def damaged_h264(clean, path, frame, spoil):
    units = re.split(b"(?=\0\0\0\1)", clean.read_bytes())[1:]
    slices = [number for number, unit in enumerate(units) if unit[4] & 31 in (1, 5)]
    assert [units[each][4] & 31 == 5 for each in slices] == [not each % GROUP for each in range(FRAMES)]
    units[slices[frame]] = spoil(units[slices[frame]])
    path.write_bytes(b"".join(units))
    return path


@each_cut
@pytest.mark.parametrize("lengths", [True, False])
def test_a_damaged_frame_of_an_mjpeg_stream_is_a_retake(open_station, cut, lengths):
    station = open_station(threads=4)
    with mjpeg_camera([good(), cut(stained()), good(1), stained()], lengths=lengths) as address:
        station.watch(address, once=True)
    assert outcomes(station) == ["normal", "unreadable", "normal", "defective"]


@pytest.mark.parametrize("name", ["belt.avi", "belt.mkv", "belt.mov"])
def test_a_damaged_frame_of_an_mjpeg_file_is_a_retake(open_station, tmp_path, name):
    path = write_video(tmp_path / name, "MJPG", [good(), stained(), stained(1)])
    data = bytearray(path.read_bytes())
    scan, end = (list(re.finditer(marker, data))[-2].end() for marker in (b"\xff\xda\0", b"\xff\xd9"))
    data[scan + 200 : end] = b"\xff\xd9".ljust(end - scan - 200, b"\0")
    path.write_bytes(data)
    station = open_station()
    station.watch(path)
    assert [each.cause == "unreadable" for each in station.records] == [False, True, False]


def test_no_frame_of_a_sound_h264_file_is_lost(open_station, h264):
    station = open_station()
    station.watch(h264)
    assert [each.image_sha256 for each in station.records] == true_frames(h264)
    assert len(station.records) == FRAMES


@pytest.mark.parametrize("frame", [GROUP, GROUP + 2], ids=["key", "predicted"])
@pytest.mark.parametrize("spoil", [*CUTS.values(), lambda _: b""], ids=[*CUTS, "lost"])
def test_an_h264_file_is_a_retake_from_its_damage_to_the_next_key_frame(
    open_station, h264, tmp_path, frame, spoil
):
    station, hashes = open_station(), true_frames(h264)
    station.watch(damaged_h264(h264, tmp_path / "belt.h264", frame, spoil))
    assert_only_true_frames_are_judged(station, hashes)
    judged = [each.image_sha256 for each in station.records if each.cause != "unreadable"]
    # With no key frame at all, the decoder gives no frame until the next, which comes with the report.
    recovery = 3 * GROUP if frame == GROUP and not spoil(b"a frame") else 2 * GROUP
    assert judged == hashes[:frame] + hashes[recovery:]


@pytest.mark.parametrize("spoil", [CUTS["cut short"], lambda _: b""], ids=["cut short", "lost"])
def test_damaged_frames_of_an_rtsp_stream_are_retakes(open_station, h264, tmp_path, spoil):
    path = damaged_h264(h264, tmp_path / "belt.h264", GROUP + 2, spoil)
    source = f'filesrc location="{path}" ! video/x-h264,stream-format=byte-stream,framerate=20/1 ! h264parse'
    station = open_station(threads=FRAMES // 2)  # So that no frame is skipped.
    with rtsp_camera(f"{source} ! rtph264pay") as camera:
        station.watch(camera.address, once=True)
    assert_only_true_frames_are_judged(station, true_frames(h264))


def test_lost_packets_of_a_transport_stream_make_retakes(open_station, tmp_path):
    path = tmp_path / "belt.ts"
    source = jpeg_source(tmp_path, [good(number % 12) for number in range(FRAMES)])
    run_pipeline(f'{source} ! {ENCODER} ! h264parse ! mpegtsmux ! filesink location="{path}"')
    station, hashes, data = open_station(), true_frames(path), path.read_bytes()
    start = len(data) // 3 // 188 * 188
    path.write_bytes(data[:start] + data[start + 7 * 188 :])
    station.watch(path)
    assert_only_true_frames_are_judged(station, hashes)


def test_a_blank_sector_in_another_codec_makes_retakes(open_station, tmp_path):
    path = write_video(tmp_path / "belt.mp4", "mp4v", [good(number % 12) for number in range(FRAMES)])
    station, hashes, data = open_station(), true_frames(path), bytearray(path.read_bytes())
    data[len(data) // 4 : len(data) // 4 + 512] = bytes(512)
    path.write_bytes(data)
    station.watch(path)
    assert_only_true_frames_are_judged(station, hashes)


def test_damage_that_is_reported_before_a_reordered_key_frame_comes_out_is_not_cleared_by_it():
    tracker, damaged = DamageTracker(), []
    for number in range(20):  # Key packets go in at 0, 8 and 16, and come out two frames later.
        if number == 9:
            tracker.read_log(b"[OPENCV:FFMPEG:32] concealing 40 DC, 40 AC, 40 MV errors in P frame")
        tracker.read_log(b"[OPENCV:FFMPEG:16] SEI type 764 size 34 truncated at 32")
        damaged.append(tracker.is_damaged(key_packet=number % 8 == 0, intra=number % 8 == 2))
    assert np.flatnonzero(damaged).tolist() == list(range(9, 18))


def test_an_opencv_that_hides_the_log_is_refused(open_station, h264, monkeypatch):
    monkeypatch.setitem(capture._DEBUG_LOG, "OPENCV_FFMPEG_LOGLEVEL", "-8")
    with pytest.raises(PvedgeError, match="damaged frames would pass"):
        open_station().watch(h264)


def test_a_decoder_that_dies_in_mid_video_ends_it_in_a_retake(h264, monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1])
    with capture.open_capture("file", str(h264)) as frames:
        children[0].kill()
        *whole, last = frames
    assert ("crashed" in last.reason, len(whole) < FRAMES) == (True, True)


def test_a_frozen_stream_passes_one_frame(open_station, tmp_path):
    station = open_station()
    pipeline = f"{jpeg_source(tmp_path, [good()], loop=True)} ! jpegenc quality=95 ! rtpjpegpay"
    with rtsp_camera(pipeline) as camera, watching(station, camera.address):
        wait_until(lambda: len(station.records) >= 5)
    assert outcomes(station)[:5] == ["normal"] + ["repeated_frame"] * 4

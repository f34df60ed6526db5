import sys

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pvedge
from pvedge.station.addresses import without_credentials
from pvedge.station.sources import video
from tests.station.cameras import PASSWORD, jpeg_source, mjpeg_camera, rtsp_camera
from tests.station.rig import good, noisy, process, rows, stained, wait_until, watching

STAINED = (3, 8)


@pytest.fixture
def film(tmp_path):
    path = tmp_path / "belt: 1.avi"
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 10, (320, 240))
    for number in range(1, 21):
        writer.write(
            pvedge.read_image(stained() if number in STAINED else good((number - 1) % 2))[..., ::-1].copy()
        )
    writer.release()
    return path


@pytest.fixture
def camera(tmp_path):
    source = jpeg_source(tmp_path, [noisy(stained(), seed) for seed in range(200)], loop=True)
    with rtsp_camera(f"{source} ! jpegenc quality=95 ! rtpjpegpay") as server:
        yield server


def test_every_frame_of_a_video_is_inspected_in_its_true_colours(open_station, film):
    station = open_station()
    station.watch(film)
    assert [each.source for each in station.records] == [f"{film}#{number}" for number in range(1, 21)]
    assert tuple(each.id for each in station.records if each.verdict != "normal") == STAINED
    assert station.records[0].tablets[0].score == pytest.approx(
        station.inspector.inspect(good()).tablets[0].score
    )


def test_a_video_goes_on_where_it_was_stopped(open_station, film, log):
    with open_station(on_result=lambda _: first.stop(), threads=1, deadline_ms=60_000) as first:
        first.watch(film)
    assert 0 < len(rows(log)) < 20
    for _ in range(2):
        film.touch()
        with open_station() as station:
            station.watch(film)
    assert rows(log, "source") == [(f"{film}#{number}",) for number in range(1, 21)]


def test_a_video_that_breaks_off_ends_in_one_retake(open_station, film):
    film.write_bytes(film.read_bytes()[: film.stat().st_size // 2])
    station = open_station()
    station.watch(film)
    station.watch(film)
    assert [each.id for each in station.records if "breaks off" in str(each.reason)] == [len(station.records)]


def test_a_stream_that_goes_away_is_reported_and_taken_up_again(open_station, camera, monkeypatch):
    monkeypatch.setattr(video, "_RETRY_S", 0.05)
    station, shown = open_station(), f"rtsp://127.0.0.1:{camera.port}/belt"
    with watching(station, camera.address):
        wait_until(lambda: len(station.records) > 1)  # After its restart, it shows the first again.
        camera.stop()
        wait_until(lambda: station.status().state == "source_lost")
        before = len(station.records)
        camera.start()
        wait_until(lambda: len(station.records) > before)
    assert [each.kind for each in station.events] == ["started", "source_lost", "source_back"]
    assert {(each.source.split("#")[0], each.verdict) for each in station.records} == {(shown, "defective")}
    station.close()
    assert PASSWORD.encode() not in station.log.read_bytes()


def test_an_mjpeg_stream_is_followed_to_its_end_and_no_frame_goes_uncounted(open_station):
    station = open_station()
    with mjpeg_camera([noisy(stained(), seed) for seed in range(40)]) as address:
        station.watch(f"{address}?pwd={PASSWORD}", once=True)
    assert station.records[0].source == f"{address}#1"
    assert {each.verdict for each in station.records} == {"defective"}
    assert len(station.records) + station.status().skipped == 40


def test_a_wrong_password_is_one_line_that_does_not_show_it(taught_model, camera, log):
    address = f"rtsp://admin:wrong-{PASSWORD}@127.0.0.1:{camera.port}/belt"
    with process("watch", taught_model, address, "--log", log, "--once") as running:
        stdout, stderr = running.communicate()
    assert (running.returncode, stdout) == (2, "")
    assert stderr.splitlines()[1:] == [stderr.splitlines()[-1]]
    assert "gives no frames" in stderr
    assert PASSWORD not in stderr


def test_a_camera_that_is_not_plugged_in_is_waited_for(open_station, capfd):
    station = open_station()
    with watching(station, "/dev/v4l/by-id/not-plugged-in"):
        wait_until(lambda: station.status().state == "source_lost")
    assert not station.records
    assert capfd.readouterr().err == ""


def test_a_missing_extra_is_named(run_cli, taught_model, film, log, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    run = run_cli("watch", taught_model, film, "--log", log)
    assert (run.status, "[video]" in run.stderr) == (2, True)


@settings(derandomize=True, database=None)
@given(
    st.text("@:/?#&=;%[] .Z9", max_size=6),
    st.text("@:/?#&=;%[] .Z9", max_size=6),
    st.sampled_from(
        [
            "rtsp://admin:{}@cam:554/live",
            "rtsp:/admin:{}@cam/live",
            "http://cam/video.cgi?user=admin&pwd={}",
            "rtsp://cam/user=admin&password={}&channel=1",
            "rtsp://admin:{0}@cam/live?token={0}",
        ]
    ),
)
def test_no_password_survives_in_an_address(start, end, pattern):
    assert "Z" not in without_credentials(pattern.format(f"Z{start}Z{end}Z"))


def test_an_address_without_a_password_is_shown_whole():
    for address in ("rtsp://10.0.0.7:554/Streaming/Channels/101", "rtsp://[fd00::7]/live.sdp"):
        assert without_credentials(address) == address

import errno
import hashlib
import io
import os
import shutil
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pvedge
from pvedge.station.sources import folder, watcher
from tests.station.rig import before_each_inspection, good, rows, stained, wait_until, watching

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells when a file is closed")


def names(station):
    return [Path(each.source).name for each in station.records]


def arrive(station, count):
    wait_until(lambda: len(station.records) >= count)


@pytest.fixture
def drained(open_station, inbox):
    def drained():
        with open_station() as station:
            station.watch(inbox, once=True)
        return station

    return drained


@pytest.fixture(params=["notices", "scans alone"])
def station(request, open_station, inbox, monkeypatch):
    """One that has begun to watch the inbox. A network share gives no file system events."""

    def refused(*_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(watcher, "_CHECK_S", 0.05)
    if request.param == "scans alone":
        monkeypatch.setattr(watcher, "FileEventHandler", refused)
    station = open_station()
    (inbox / "first.jpg").write_bytes(good(11))
    with watching(station, inbox):
        arrive(station, 1)
        station.records.clear()
        yield station


def test_what_is_there_is_taken_by_name_and_only_once(drained, inbox, monkeypatch):
    monkeypatch.setattr(folder, "WRITE_TIMEOUT_S", 0.5)
    (inbox / "sub").mkdir()
    files = {"img10.jpg": stained(), "img9.jpg": good(), "img9b.jpg": good()[:999], "sub/таблетка": good()}
    others = ["notes.txt", "a.jpg.part", ".syncthing.a.jpg.tmp", ".a.jpg.X1y2Z3", "Thumbs.db"]
    for name, data in (files | dict.fromkeys(others, good())).items():
        (inbox / name).write_bytes(data)
    os.mkfifo(inbox / "pipe.jpg")
    first = drained()
    assert names(first) == ["img9.jpg", "img9b.jpg", "img10.jpg", "таблетка"]
    assert [each.verdict for each in first.records] == ["normal", "retake", "defective", "normal"]
    assert not drained().records


def test_after_a_restart_a_file_is_known_by_path_and_content(drained, inbox):
    for number, name in enumerate(("touched", "rewritten", "replaced", "renamed", "copied")):
        (inbox / f"{name}.jpg").write_bytes(good(number))
    drained()
    os.utime(inbox / "touched.jpg", (1, 1))
    (inbox / "rewritten.jpg").write_bytes(good(1))
    (inbox / "replaced.jpg").write_bytes(stained())
    (inbox / "renamed.jpg").rename(inbox / "new name.jpg")
    shutil.copy2(inbox / "copied.jpg", inbox / "copy.jpg")
    assert names(drained()) == ["copy.jpg", "replaced.jpg"]


def test_new_content_is_noticed_behind_the_same_size_and_time(drained, inbox):
    path, size = inbox / "latest.jpg", max(len(good()), len(stained()))
    for data in (good(), stained()):
        path.write_bytes(data.ljust(size, b"\0"))
        os.utime(path, (1, 1))
        assert [each.image_sha256 for each in drained().records] == [
            hashlib.sha256(path.read_bytes()).hexdigest()
        ]


@linux_only
def test_a_name_that_is_not_utf8_is_logged_once(drained, inbox, log):
    (inbox / os.fsdecode(b"caf\xe9.jpg")).write_bytes(good())
    drained(), drained()
    assert [verdict for _, verdict in rows(log)] == ["normal"]


def test_no_file_of_a_station_is_a_part_whatever_its_log_is_called(taught_model, inbox):
    (inbox / "a.jpg").write_bytes(stained())
    for log in ("first.db", "second.jpg"):
        with pvedge.Station(taught_model, inbox / log) as station:
            station.watch(inbox, once=True)
        assert rows(inbox / log) == [(str(inbox / "a.jpg"), "defective")]
        assert any(station.pictures.iterdir())


def test_a_file_that_is_no_picture_is_known_by_its_content_too(drained, inbox, monkeypatch):
    monkeypatch.setattr(folder, "WRITE_TIMEOUT_S", 0)
    (inbox / "junk.jpg").write_bytes(b"junk")
    assert [each.image_sha256 for each in drained().records] == [hashlib.sha256(b"junk").hexdigest()]
    os.utime(inbox / "junk.jpg", (1, 1))
    assert not drained().records


def test_a_file_that_is_deleted_before_its_turn_is_reported(open_station, inbox):
    for number in range(20):
        (inbox / f"{number}.jpg").write_bytes(good())
    station = open_station(threads=1)
    before_each_inspection(station, lambda _: (inbox / "19.jpg").unlink(missing_ok=True))
    station.watch(inbox, once=True)
    (warning,) = (each.message for each in station.events if each.kind == "warning")
    assert (len(station.records), "19.jpg was deleted" in warning) == (19, True)


def test_a_deadline_does_not_answer_a_file_that_is_half_written(open_station, inbox, monkeypatch):
    monkeypatch.setattr(folder, "WRITE_TIMEOUT_S", 2.5)
    (inbox / "slow.jpg").write_bytes(good()[:2000])
    station = open_station(deadline_ms=500)
    writer = threading.Timer(1.2, (inbox / "slow.jpg").write_bytes, [good()])
    writer.start()
    station.watch(inbox, once=True)
    writer.join()
    assert [each.image_sha256 for each in station.records] == [hashlib.sha256(good()).hexdigest()]


def test_a_link_that_is_pointed_at_the_next_folder_is_followed(open_station, tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        (tmp_path / day / f"{day}.jpg").write_bytes(good())
    station, today = open_station(), tmp_path / "today"
    today.symlink_to("monday")
    with watching(station, today):
        arrive(station, 1)
        today.unlink()
        today.symlink_to("tuesday")
        arrive(station, 2)
    assert names(station) == ["monday.jpg", "tuesday.jpg"]


def test_files_are_taken_as_they_come_and_under_their_final_names(station, inbox, tmp_path):
    (inbox / "z.jpg").write_bytes(good())
    arrive(station, 1)
    (inbox / "y.jpg.tmp").write_bytes(stained())
    (inbox / "y.jpg.tmp").rename(inbox / "y.jpg")
    arrive(station, 2)
    (tmp_path / "day 2").mkdir()
    (tmp_path / "day 2" / "x.jpg").write_bytes(good())
    (tmp_path / "day 2").rename(inbox / "day 2")
    arrive(station, 3)
    assert names(station) == ["z.jpg", "y.jpg", "x.jpg"]


def test_a_half_written_file_waits_and_the_next_goes_ahead(station, inbox):
    (inbox / "slow.jpg").write_bytes(stained()[:2000])
    (inbox / "whole.jpg").write_bytes(good())
    arrive(station, 1)
    with (inbox / "slow.jpg").open("ab") as file:
        file.write(stained()[2000:])
    arrive(station, 2)
    assert list(zip(names(station), (each.verdict for each in station.records), strict=True)) == [
        ("whole.jpg", "normal"),
        ("slow.jpg", "defective"),
    ]


def test_a_file_that_stays_half_written_is_a_retake(station, inbox, monkeypatch):
    monkeypatch.setattr(folder, "WRITE_TIMEOUT_S", 0.4)
    (inbox / "cut.jpg").write_bytes(good()[:2000])
    arrive(station, 1)
    assert station.records[0].verdict == "retake"


@linux_only
@pytest.mark.parametrize("station", ["notices"], indirect=True)
def test_an_open_file_is_not_read_though_it_would_decode_and_a_viewer_has_looked(station, inbox):
    bitmap = io.BytesIO()
    Image.open(io.BytesIO(stained())).save(bitmap, "BMP")
    with (inbox / "reserved.bmp").open("wb", buffering=0) as file:
        file.truncate(bitmap.tell())
        file.write(bitmap.getvalue()[:5000])
        (inbox / "reserved.bmp").read_bytes()
        time.sleep(0.6)
        file.write(bitmap.getvalue()[5000:])
    arrive(station, 1)
    assert station.records[0].image_sha256 == hashlib.sha256(bitmap.getvalue()).hexdigest()


@linux_only
@pytest.mark.parametrize("station", ["notices"], indirect=True)
def test_a_file_that_is_opened_long_before_it_is_written_gets_one_record(station, inbox, monkeypatch):
    monkeypatch.setattr(folder, "WRITE_TIMEOUT_S", 0.1)
    with (inbox / "early.jpg").open("wb") as file:
        time.sleep(0.6)
        file.write(good())
    arrive(station, 1)
    assert station.records[0].verdict == "normal"


def test_a_camera_that_overwrites_one_name_and_then_files_it_away(station, inbox):
    for count, data in enumerate((good(), stained(), good()), 1):
        (inbox / "latest.jpg").write_bytes(data)
        arrive(station, count)
    (inbox / "latest.jpg").rename(inbox / "0003.jpg")
    (inbox / "last.jpg").write_bytes(good())
    arrive(station, 4)
    assert names(station) == ["latest.jpg"] * 3 + ["last.jpg"]
    assert [each.verdict for each in station.records[:3]] == ["normal", "defective", "normal"]


def test_a_folder_that_goes_away_is_reported_once_and_taken_up_again(station, inbox):
    shutil.rmtree(inbox)
    wait_until(lambda: station.status().state == "source_lost")
    inbox.mkdir()
    (inbox / "back.jpg").write_bytes(good())
    arrive(station, 1)
    assert [each.kind for each in station.events if "source" in each.kind] == ["source_lost", "source_back"]
    assert station.status().state == "running"


@pytest.mark.parametrize("station", ["notices"], indirect=True)
def test_whatever_way_files_are_written_each_gets_one_record(station, inbox, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "MAX_RENAMES", 5)
    rng, expected = np.random.default_rng(0), []
    for number in range(60):
        path, data = inbox / f"{number}.jpg", good() + bytes(number)
        expected.append(hashlib.sha256(data).hexdigest())
        first = (path, inbox / f"{number}.part", tmp_path / "outside", inbox / f"new {number}.jpg")[
            number % 4
        ]
        for piece in np.split(
            np.frombuffer(data, np.uint8), np.sort(rng.integers(5000, size=rng.integers(3)))
        ):
            with first.open("ab") as file:
                file.write(piece.tobytes())
            time.sleep(rng.choice([0, 0, 0, 0.03]))
        first.rename(path)
        os.utime(path, (1, 1)) if number % 5 == 0 else path.read_bytes()
    arrive(station, 60)
    station.stop()
    assert sorted(each.image_sha256 for each in station.records) == sorted(expected)


def test_waiting_in_a_backlog_does_not_count_against_the_deadline(open_station, inbox):
    for number in range(12):
        (inbox / f"{number}.jpg").write_bytes(good())
    depths = []
    station = open_station(deadline_ms=60_000, on_result=lambda _: depths.append(station.status().waiting))
    station.watch(inbox, once=True)
    assert len(depths) == 12
    assert max(depths) <= 2

"""What gets no record, or a wrong time, is never passed over in silence."""

import os
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from pvedge.imaging import find_photos
from pvedge.station import monitors
from pvedge.station.sources import scanner, watcher
from pvedge.station.sources.pending import SETTLE_S
from tests.station.rig import before_each_inspection, good, stained, wait_until, watching


def warnings(station):
    return [each.message for each in station.events if each.kind == "warning"]


def sources(station):
    return [Path(each.source) for each in station.records]


def rename_over(path, data):
    path.with_suffix(".tmp").write_bytes(data)
    path.with_suffix(".tmp").replace(path)


each_overwrite = pytest.mark.parametrize("overwrite", [Path.write_bytes, rename_over])


@pytest.mark.parametrize(
    ("name", "judged"),
    [
        ("lot7.part.jpg", True),
        ("a.tmp.png", True),
        ("a.jpg.part", False),
        (".a.jpg", False),
        ("~a.jpg", False),
        (".hidden/a.jpg", False),
        ("lot7.part/a.jpg", False),
        ("a.txt", False),
    ],
)
def test_a_file_that_inspect_judges_has_a_record_or_a_warning(open_station, inbox, monkeypatch, name, judged):
    monkeypatch.setattr(scanner, "WRITE_TIMEOUT_S", 0.3)
    path = inbox / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(good())
    (inbox / "notes.txt").write_text("no photo")
    (inbox / "._a.jpg").write_bytes(good())
    assert find_photos([inbox]) == [path]
    station = open_station()
    station.watch(inbox, once=True)
    station.close()
    assert sources(station) == ([path] if judged else [])
    assert [f"no record for {path}:" in each for each in warnings(station)] == ([] if judged else [True])


def test_a_watch_names_an_ignored_photo_once_and_judges_a_doubtful_name(open_station, inbox, monkeypatch):
    monkeypatch.setattr(scanner, "WRITE_TIMEOUT_S", 0.3)
    station = open_station()
    with watching(station, inbox):
        (inbox / "a.jpg.part").write_bytes(good())
        wait_until(lambda: warnings(station))
        (inbox / "lot7.part.jpg").write_bytes(good())
        wait_until(lambda: station.records)
    assert (len(warnings(station)), sources(station)) == (1, [inbox / "lot7.part.jpg"])


def test_a_file_on_its_way_to_its_name_is_judged_under_that_with_no_warning(open_station, inbox, monkeypatch):
    monkeypatch.setattr(scanner, "WRITE_TIMEOUT_S", 60)
    station = open_station()
    with watching(station, inbox):
        for number, name in enumerate(("a.part.jpg", "b.jpg.part")):
            (inbox / name).write_bytes(good(number))
            time.sleep(0.7)
            (inbox / name).rename(inbox / f"{number}.jpg")
        wait_until(lambda: len(station.records) == 2)
    assert (warnings(station), sources(station)) == ([], [inbox / "0.jpg", inbox / "1.jpg"])


def test_linked_folders_give_the_photos_that_inspect_finds(open_station, inbox, tmp_path):
    for seed, folder in enumerate((inbox / "monday", tmp_path / "share", tmp_path / "neighbour")):
        folder.mkdir()
        (folder / "a.jpg").write_bytes(good(seed))
    links = {"latest": "monday", "camera": "../share", "twin": "../share", "up": "..", "monday/loop": ".."}
    for name, target in links.items():
        (inbox / name).symlink_to(target)
    station = open_station()
    with watching(station, inbox):
        wait_until(lambda: len(station.records) == 2)
        (tmp_path / "share" / "b.jpg").write_bytes(stained())
        wait_until(lambda: len(station.records) == 3)
    assert len(find_photos([inbox])) == 3
    assert sources(station) == [inbox / "camera/a.jpg", inbox / "monday/a.jpg", inbox / "camera/b.jpg"]


def test_a_link_to_nothing_is_named(open_station, inbox):
    (inbox / "camera").symlink_to("not mounted")
    with open_station() as station:
        station.watch(inbox, once=True)
    assert [str(inbox / "camera") in each for each in warnings(station)] == [True]


@each_overwrite
def test_a_file_from_before_the_start_that_is_overwritten_before_its_turn_is_named(
    open_station, inbox, overwrite
):
    for number in range(6):
        (inbox / f"{number}.jpg").write_bytes(good(number))
    time.sleep(2 * SETTLE_S)
    station = open_station(threads=1, deadline_ms=60_000)
    before_each_inspection(station, lambda source: source == good() and overwrite(inbox / "5.jpg", stained()))
    station.watch(inbox, once=True)
    assert [each.verdict for each in station.records] == ["normal"] * 5 + ["defective"]
    assert ["5.jpg was written again" in each for each in warnings(station)] == [True]


@each_overwrite
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells when a file is closed")
def test_a_camera_that_overwrites_faster_than_the_station_reads_is_named(open_station, inbox, overwrite):
    station, go = open_station(threads=1), threading.Event()
    before_each_inspection(station, lambda _: go.wait())
    for number in range(20):
        (inbox / f"{number}.jpg").write_bytes(good(number % 2))
    with watching(station, inbox):
        wait_until(lambda: station.status().waiting == 16)
        (inbox / "once.jpg").touch()
        (inbox / "once.jpg").write_bytes(good())
        os.utime(inbox / "once.jpg", (1, 1))
        for data in (stained(), good(1)):
            overwrite(inbox / "latest.jpg", data)
        time.sleep(1)
        go.set()
        wait_until(lambda: len(station.records) == 22)
    assert ["latest.jpg was written again" in each for each in warnings(station)] == [True]


def test_files_with_names_of_their_own_give_no_warning(open_station, inbox, monkeypatch):
    monkeypatch.setattr(watcher, "MAX_RENAMES", 5)
    monkeypatch.setattr(watcher, "_CHECK_S", 0.05)
    station = open_station()
    with watching(station, inbox):
        for number in range(60):
            (rename_over if number % 2 else Path.write_bytes)(inbox / f"{number}.jpg", good(number % 2))
            time.sleep(0.02)
        wait_until(lambda: len(station.records) == 60)
    assert not warnings(station)


def test_a_clock_that_steps_back_is_one_warning_even_with_no_parts(open_station, monkeypatch):
    station = open_station()
    for offset_s in (3600, 0):
        stepped = SimpleNamespace(time=lambda s=offset_s: time.time() + s, monotonic=time.monotonic)
        station.submit(b"").result()
        assert not warnings(station)
        monkeypatch.setattr(monitors, "time", stepped)
    wait_until(lambda: warnings(station))
    station.close()
    assert ["went back by 3,600.0 s" in each for each in warnings(station)] == [True]


def test_a_clock_that_is_behind_the_log_at_the_start_is_a_warning(open_station, log):
    open_station().close()
    with closing(sqlite3.connect(log)) as database, database:
        database.execute("UPDATE events SET time = '2999-01-01T00:00:00.000Z'")
    with open_station() as station:
        pass
    assert ["clock went back" in each for each in warnings(station)] == [True]

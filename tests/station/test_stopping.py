"""A station that cannot go on says so and ends, so that its supervisor restarts it."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from pvedge.errors import BackendError, LogError
from pvedge.station import pipeline
from tests.station.rig import before_each_inspection, good, process, rows, stained, wait_until


def replace_with_copy(log):
    Path(shutil.copy(log, log.with_name("copy"))).replace(log)


LOSSES = {
    "deleted": lambda log: log.unlink(),
    "moved": lambda log: log.rename(log.with_name("moved.db")),
    "replaced": replace_with_copy,
    "emptied": lambda log: log.write_bytes(b""),
    "journal deleted": lambda log: Path(f"{log}-wal").unlink(),
    "folder deleted": lambda log: shutil.rmtree(log.parent),
}

# The backend's thread is one that Python joins at exit, as those are that share a tray's tablets.
HANGING_WATCH = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from pvedge import Inspector
from pvedge.cli import main
from pvedge.station import pipeline

def hang(*_, **__):
    print("hanging", file=sys.stderr, flush=True)
    ThreadPoolExecutor().submit(threading.Event().wait).result()

Inspector.inspect_with = hang
pipeline.HANG_TIMEOUT_S, pipeline.HANG_TIMEOUT_WHEN_STOPPED_S = float(sys.argv[1]), 0.3
main(sys.argv[2:])
"""


@pytest.fixture
def never():
    """Waits until the test is over."""
    over = threading.Event()
    yield lambda _: over.wait()
    over.set()


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_nothing_is_announced_once_the_log_is_lost(open_station, log, lose):
    station = open_station()
    station.submit(good()).result()
    lose(log)
    for call in (lambda: station.submit(good(1)).result(), station.close):
        with pytest.raises(LogError, match="deleted, moved or replaced"):
            call()
    assert (len(station.records), station.status().state) == (1, "failed")


@pytest.mark.parametrize(("loss", "name"), [("moved", "moved.db"), ("journal deleted", "line.db")])
def test_what_was_announced_is_in_the_file_that_is_left(open_station, log, loss, name):
    station = open_station()
    station.submit(good()).result()
    LOSSES[loss](log)
    with pytest.raises(LogError):
        station.close()
    assert rows(log.with_name(name), "verdict") == [("normal",)]
    assert open_station().submit(stained()).result().verdict == "defective"


def test_parts_that_share_a_commit_are_not_announced_after_the_log_goes(open_station, log):
    announced, go = [], threading.Event()
    station = open_station(on_result=lambda record: (announced.append(record), log.unlink()))
    before_each_inspection(station, lambda source: source == good() and go.wait())
    for seed in range(4):
        station.submit(good(seed))
    wait_until(lambda: station._pipeline._queue[-1].work.done())
    go.set()
    with pytest.raises(LogError):
        station.close()
    assert len(announced) == 1


def test_an_idle_watch_exits_2_when_its_log_is_deleted(taught_model, inbox, log):
    (inbox / "a.jpg").write_bytes(good())
    with process("watch", taught_model, inbox, "--log", log, "--json") as running:
        running.stdout.readline()
        log.unlink()
        stdout, stderr = running.communicate(timeout=60)
    assert (running.returncode, stdout, "was deleted" in stderr.splitlines()[-1]) == (2, "", True)


@pytest.mark.parametrize(("deadline_ms", "cause"), [(None, "fault"), (50, "deadline")])
def test_a_hung_backend_fails_the_station_and_every_part_is_answered(
    open_station, monkeypatch, never, deadline_ms, cause
):
    monkeypatch.setattr(pipeline, "HANG_TIMEOUT_S", 1.5)
    station = open_station(deadline_ms=deadline_ms)
    before_each_inspection(station, never)
    pictures = [good(seed) for seed in range(4)]
    futures = [station.submit(each) for each in pictures]
    assert [(each.result().verdict, each.result().cause) for each in futures] == [("retake", cause)] * 4
    wait_until(lambda: station.status().state == "failed")
    with pytest.raises(BackendError, match="hung"):
        station.close()


def test_files_behind_a_hung_one_are_inspected_after_the_restart(
    open_station, inbox, log, monkeypatch, never
):
    for seed in range(3):
        (inbox / f"{seed}.jpg").write_bytes(good(seed))
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "HANG_TIMEOUT_S", 0.5)
        first = open_station(threads=1)
    before_each_inspection(first, never)
    for call in (lambda: first.watch(inbox, once=True), first.close):
        with pytest.raises(BackendError, match="hung"):
            call()
    open_station().watch(inbox, once=True)
    assert rows(log, "verdict, cause") == [("retake", "fault"), ("normal", None), ("normal", None)]


@pytest.mark.parametrize("options", [[], ["--deadline", "500"]], ids=["no deadline", "deadline"])
@pytest.mark.parametrize("terminated", [False, True], ids=["left alone", "SIGTERM"])
def test_a_hung_watch_exits_2(taught_model, inbox, log, options, terminated):
    (inbox / "a.jpg").write_bytes(good())
    watch = ["watch", taught_model, inbox, "--log", log, "--json", *options]
    command = [sys.executable, "-c", HANGING_WATCH, "3600" if terminated else "1", *watch]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as running:
        try:
            assert "hanging\n" in running.stderr
            if terminated:
                running.send_signal(signal.SIGTERM)
            assert running.wait(60) == 2
        finally:
            running.kill()
        assert json.loads(running.stdout.read())["verdict"] == "retake"
        assert running.stderr.readlines()[-1].startswith("error: an inspection has hung")

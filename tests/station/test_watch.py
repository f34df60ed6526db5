import json
import resource
import signal
import sys

import pytest

from benchmarks import station as long_runs
from tests.station.rig import good, process, rows, stained

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def test_once_prints_the_fields_of_inspect_and_exits_by_the_worst(
    run_cli, taught_model, inbox, log, monkeypatch
):
    monkeypatch.setitem(sys.modules, "cv2", None)
    watch = ("watch", taught_model, inbox, "--log", log, "--once")
    assert run_cli(*watch).status == 0
    (inbox / "a.jpg").write_bytes(good())
    run = run_cli(*watch, "--json")
    (inspected,) = run_cli("inspect", taught_model, inbox, "--json").json
    assert run.status == 0
    assert all(
        run.json[0][key] == inspected[key]
        for key in ("source", "verdict", "cause", "reason", "tablets", "model")
    )
    (inbox / "b\n.jpg").write_bytes(stained())
    run = run_cli(*watch)
    assert (run.status, len(run.stdout.splitlines())) == (1, 2)
    assert run.stderr.endswith("1 part: 1 defective\n")


def test_the_options_of_inspect_apply(run_cli, taught_model, inbox, log):
    (inbox / "a.jpg").write_bytes(good())
    options = ("--region", "10,10,300,230", "--expect", 2, "--lot", "L7", "--once", "--json")
    (line,) = run_cli("watch", taught_model, inbox, "--log", log, *options).json
    assert (line["verdict"], line["lot"], line["tablets"][0]["box"]) == ("retake", "L7", [10, 10, 300, 230])


@pytest.mark.parametrize(
    "source", ["", "gone", "photo.jpg", "noise.mp4", "list.txt", "rtps://admin:hunter2@127.0.0.1/x"]
)
def test_a_wrong_source_is_one_line_and_makes_no_log(run_cli, taught_model, log, source, monkeypatch, capfd):
    monkeypatch.chdir(log.parent)
    (log.parent / "photo.jpg").write_bytes(good())
    (log.parent / "list.txt").write_text("photos/a.jpg\n" * 500)
    (log.parent / "noise.mp4").write_bytes(bytes(range(256)) * 9)
    run = run_cli("watch", taught_model, source, "--log", log)
    assert (run.status, run.stderr.count("\n"), log.exists(), capfd.readouterr().err) == (2, 1, False, "")
    assert "hunter2" not in run.stderr


def test_sigterm_is_a_clean_stop(taught_model, inbox, log):
    (inbox / "a.jpg").write_bytes(stained())
    with process("watch", taught_model, inbox, "--log", log, "--json") as running:
        assert json.loads(running.stdout.readline())["verdict"] == "defective"
        running.send_signal(signal.SIGTERM)
        assert running.wait() == 0
    assert rows(log, "kind", "events") == [("started",), ("stopped",)]


def test_an_output_that_is_no_longer_read_is_an_error_and_no_verdict(taught_model, inbox, log):
    (inbox / "a.jpg").write_bytes(good())
    with process("watch", taught_model, inbox, "--log", log, "--once") as running:
        running.stdout.close()
        assert (running.wait(), "no longer read" in running.stderr.readlines()[-1]) == (2, True)


def test_a_full_disk_stops_the_station_and_a_restart_loses_and_doubles_nothing(
    run_cli, taught_model, inbox, log
):
    for number in range(30):
        (inbox / f"{number:02}.jpg").write_bytes(good())
    unbatched = ("--deadline", 60_000, "--threads", 1)  # Parts that share commits might all fit.
    watch = ("watch", taught_model, inbox, "--log", log, "--once", "--json", *unbatched)
    with process(
        *watch, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000,) * 2)
    ) as running:
        stdout, stderr = running.communicate()
    announced = [json.loads(line)["source"] for line in stdout.splitlines()]
    assert (running.returncode, "free space" in stderr.splitlines()[-1]) == (2, True)
    assert 0 < len(announced) < 30
    announced += [line["source"] for line in run_cli(*watch).json]
    assert announced == [source for source, _ in rows(log)] == sorted(map(str, inbox.iterdir()))


def test_kills_lose_and_double_nothing(tmp_path):
    figures = long_runs.kills(tmp_path, count=3)
    faults = ("announced_and_lost", "announced_twice", "files_without_a_row", "rows_doubled")
    assert ([figures[each] for each in faults], figures["integrity"]) == ([0] * 4, "ok")


@linux_only
def test_memory_and_descriptors_stay_flat(tmp_path):
    figures = long_runs.memory(tmp_path, frames=400)
    assert figures["records"] == 400
    assert figures["growth"] < 0.05
    # A scan holds one for a moment.
    assert min(figures["descriptors"][-3:]) <= max(figures["descriptors"][:3])

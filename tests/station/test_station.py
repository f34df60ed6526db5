import hashlib
import io
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pvedge
from pvedge.errors import BackendError, LogError, PvedgeError
from pvedge.station.recorder import MAX_FAILURES
from tests.station.rig import before_each_inspection, good, noisy, rows, stained, wait_until


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_a_record_holds_what_inspect_gives_and_what_decided_it(open_station, log):
    station = open_station(lot="L1", name="press-3")
    record = station.submit(stained(), part_id="A-17").result()
    expected = station.inspector.inspect(stained()).to_json()
    shown = json.loads(json.dumps(record.to_json()))
    assert all(shown[key] == expected[key] for key in expected.keys() - {"elapsed_ms", "stages_ms"})
    assert (record.verdict, record.part_id, record.lot, record.station) == (
        "defective",
        "A-17",
        "L1",
        "press-3",
    )
    assert record.image_sha256 == sha256(stained())
    assert record.review_threshold == station.inspector.manifest.thresholds.review
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record.time)
    assert record.result.tablets[0].heat.ndim == 2
    with pvedge.InspectionLog(log) as opened:
        assert list(opened.records()) == [(record, None)]


def test_parts_are_announced_in_order_however_long_each_takes(open_station):
    station, rng = open_station(threads=4), np.random.default_rng(0)
    before_each_inspection(station, lambda _: time.sleep(rng.uniform(0, 0.02)))
    bad = rng.random(30) < 0.3
    futures = [
        station.submit(noisy(stained() if each else good(), number), number)
        for number, each in enumerate(bad)
    ]
    assert [future.result() for future in futures] == station.records
    assert [each.part_id for each in station.records] == [str(number) for number in range(30)]
    assert [each.verdict != "normal" for each in station.records] == bad.tolist()


def test_threads_each_get_the_answer_to_their_own_part(open_station, log):
    station = open_station()
    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(lambda n: station.submit(good(n % 5), n).result(), range(24)))
    assert [each.image_sha256 for each in records] == [sha256(good(n % 5)) for n in range(24)]
    assert [each.id for each in station.records] == list(range(1, 25))


def test_a_row_is_committed_before_it_is_announced(open_station, log):
    seen = []
    station = open_station(on_result=lambda record: seen.append((record.id,) in rows(log, "id")))
    [station.submit(good()) for _ in range(10)][-1].result()
    assert seen == [True] * 10


def test_a_camera_may_refill_its_buffer_or_its_file_at_once(open_station, tmp_path):
    station, go = open_station(), threading.Event()
    before_each_inspection(station, lambda _: go.wait())
    pixels, path = pvedge.read_image(stained()), tmp_path / "latest.jpg"
    original, flipped = pixels.tobytes(), pixels[..., ::-1].copy()
    path.write_bytes(stained())
    sources = (pixels, pvedge.Frame(flipped, order="bgr"), path, Image.open(io.BytesIO(stained())))
    # A good tablet after each, so that none is a repeat.
    futures = [station.submit(each) for source in sources for each in (source, good())][::2]
    pixels[:] = flipped[:] = pvedge.read_image(good())
    path.write_bytes(good())
    go.set()
    records = [future.result() for future in futures]
    assert {each.verdict for each in records} == {"defective"}
    assert [records[0].image_sha256, records[2].image_sha256] == [sha256(original), sha256(stained())]


def test_what_is_no_picture_is_still_answered(open_station, tmp_path):
    station = open_station()
    sources = (
        None,
        b"",
        good()[:900],
        np.zeros((4, 4, 9)),
        np.zeros((0, 4, 3), np.uint8),
        pvedge.Frame(None),
        tmp_path,
        tmp_path / "gone.jpg",
    )
    records = [station.submit(source).result() for source in sources]
    assert all((each.verdict, each.cause) == ("retake", "unreadable") and each.reason for each in records)
    assert station.submit(good()).result().verdict == "normal"


def test_a_hung_inspection_is_a_retake_at_its_deadline_and_gets_no_second_record(open_station, log):
    station, go = open_station(deadline_ms=30), threading.Event()
    before_each_inspection(station, lambda _: go.wait())
    records = [future.result() for future in [station.submit(good(), number) for number in range(12)]]
    go.set()
    station.close()
    assert all("deadline" in each.reason and each.image_sha256 == sha256(good()) for each in records)
    assert rows(log, "part_id, verdict, cause") == [
        (str(number), "retake", "deadline") for number in range(12)
    ]
    assert (station.pictures / records[0].picture).read_bytes() == good()


def test_an_answer_that_a_slow_disk_makes_late_is_a_retake_in_the_log_too(open_station, log):
    station = open_station(deadline_ms=300)
    station._recorder._log._connection.set_trace_callback(lambda sql: sql == "COMMIT" and time.sleep(0.31))
    record = station.submit(good()).result()
    assert (record.verdict, rows(log, "id, verdict, cause")) == (
        "retake",
        [(record.id, "retake", "deadline")],
    )


def test_an_answer_in_time_stands(open_station):
    assert open_station(deadline_ms=60_000).submit(good()).result().verdict == "normal"


def test_under_overload_live_frames_are_skipped_and_counted(open_station, log):
    station, go = open_station(), threading.Event()
    before_each_inspection(station, lambda _: go.wait())
    wait_until(lambda: station.events)
    taken = [future for _ in range(100) if (future := station.offer(good()))]
    assert (len(taken), station.status().skipped) == (4, 96)
    go.set()
    taken[-1].result()
    go.clear()
    later = [future for _ in range(20) if (future := station.offer(good()))]
    go.set()
    station.close()
    assert later[0].result().skipped == 96
    with pvedge.InspectionLog(log) as opened:
        assert (opened.summary().parts, opened.summary().skipped) == (8, 112)


def test_under_overload_a_submitted_part_waits_for_a_place(open_station):
    station, go = open_station(), threading.Event()
    before_each_inspection(station, lambda _: go.wait())
    feeder = threading.Thread(target=lambda: [station.submit(good(), number) for number in range(40)])
    feeder.start()
    wait_until(lambda: station.status().waiting == 32)
    feeder.join(0.1)
    assert station.status().waiting == 32
    go.set()
    feeder.join()
    station.close()
    assert len(station.records) == 40


def test_large_frames_get_fewer_places(open_station):
    station, go = open_station(threads=1, keep_mb=0), threading.Event()
    before_each_inspection(station, lambda _: go.wait())
    wait_until(lambda: station.events)
    feeder = threading.Thread(target=lambda: [station.submit(bytes(30 << 20)) for _ in range(4)])
    feeder.start()
    wait_until(lambda: station.status().waiting == 3)
    feeder.join(0.2)
    assert station.status().waiting == 3
    go.set()
    feeder.join()


def test_a_failing_backend_gives_retakes_and_then_stops_the_station(open_station):
    station = open_station()
    station.inspector._predictor.backend.close()
    records = [station.submit(good()).result() for _ in range(MAX_FAILURES)]
    assert all(
        (each.verdict, each.cause) == ("retake", "fault") and "failed" in each.reason for each in records
    )
    with pytest.raises(BackendError, match="in a row"):
        station.close()


def test_a_callback_that_raises_stops_the_station(open_station, inbox):
    def jammed(_):
        raise RuntimeError("the gate is jammed")

    station = open_station(on_result=jammed)
    (inbox / "a.jpg").write_bytes(good())
    for call in (lambda: station.watch(inbox), lambda: station.submit(good()), station.close):
        with pytest.raises(RuntimeError, match="jammed"):
            call()
    assert station.status().state == "failed"


def test_a_lot_belongs_to_the_parts_submitted_under_it(open_station):
    station = open_station(lot="A")
    first = station.submit(good())
    station.lot = "B"
    assert [first.result().lot, station.submit(good()).result().lot] == ["A", "B"]


def test_two_stations_cannot_share_a_log_until_the_first_is_closed(open_station):
    first = open_station()
    first.submit(good())
    with pytest.raises(LogError, match="another station"):
        open_station()
    first.close()
    with pytest.raises(PvedgeError, match="closed"):
        first.submit(good())
    assert open_station().submit(good()).result().id == 2


@pytest.mark.parametrize(
    "options",
    [
        {"deadline_ms": 0},
        {"deadline_ms": float("nan")},
        {"keep_mb": -1},
        {"expect": 0},
        {"threads": 0},
        {"bit_depth": 40},
        {"mqtt": "ftp://127.0.0.1"},
        {"cropped": True, "region": (0, 0, 9, 9)},
    ],
)
def test_a_wrong_set_up_raises_and_leaves_no_file(open_station, options, tmp_path):
    with pytest.raises(PvedgeError):
        open_station(**options)
    assert not list(tmp_path.iterdir())


def test_the_embedding_example_in_the_manual_runs(taught_model, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "deploying.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "aspirin.pvedge").write_bytes(taught_model.read_bytes())
    monkeypatch.chdir(tmp_path)
    names, gate = {}, []
    exec(example, names)
    frames = [pvedge.read_image(each)[..., ::-1] for each in (good(), stained(), good(1))]
    names["run_line"](enumerate(frames), lambda *call: gate.append(call), deadline_ms=60_000)
    assert gate == [("0", True), ("1", False), ("2", True)]
    assert len(example.splitlines()) <= 20

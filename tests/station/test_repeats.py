"""A frozen camera shows the same good tablet for every part."""

import io
import time

import numpy as np
import pytest
from PIL import Image

import pvedge
from tests.station.rig import before_each_inspection, good, rows, stained


def causes(station, *sources):
    return [future.result().cause for future in [station.submit(source) for source in sources]]


def stamped(kind, second):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0132] = f"2027:01:31 06:00:{second:02}"
    Image.open(io.BytesIO(good())).save(file, kind, exif=exif, quality=92)
    return file.getvalue()


def test_the_same_file_under_new_names_passes_once(run_cli, taught_model, inbox, log):
    for number in range(30):
        (inbox / f"{number}.jpg").write_bytes(good())
    run = run_cli("watch", taught_model, inbox, "--log", log, "--once", "--json")
    told = [(each["verdict"], each["cause"], len(each["tablets"])) for each in run.json]
    assert (run.status, told) == (1, [("normal", None, 1)] + [("retake", "repeated_frame", 0)] * 29)


def test_a_repeat_is_of_the_part_before_however_long_each_takes(open_station):
    station, rng = open_station(threads=4), np.random.default_rng(0)
    before_each_inspection(station, lambda _: time.sleep(rng.uniform(0, 0.02)))
    seeds = rng.integers(2, size=24).tolist()
    expected = [None] + ["repeated_frame" if step == 0 else None for step in np.diff(seeds)]
    assert causes(station, *(pvedge.read_image(good(seed)) for seed in seeds)) == expected


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("cropped", [False, True])
def test_new_metadata_does_not_hide_a_repeat(open_station, kind, cropped):
    assert stamped(kind, 0) != stamped(kind, 1)
    found = causes(open_station(cropped=cropped), stamped(kind, 0), stamped(kind, 1), good(1))
    assert [each == "repeated_frame" for each in found] == [False, True, False]


def test_a_tablet_that_lies_still_before_a_live_sensor_is_no_repeat(open_station, any_model):
    rng, pixels = np.random.default_rng(0), pvedge.read_image(good())
    frames = [(pixels + rng.integers(-1, 2, pixels.shape)).clip(0, 255).astype(np.uint8) for _ in range(6)]
    assert "repeated_frame" not in causes(open_station(any_model), *frames)


def test_a_repeated_defect_is_not_counted_twice_and_what_is_unreadable_hides_no_repeat(open_station):
    found = causes(open_station(), stained(), stained(), good(), b"junk", b"junk", good())
    assert found[1:] == ["repeated_frame", None, "unreadable", "unreadable", "repeated_frame"]


def test_a_repeat_is_known_across_a_restart(open_station, log):
    for picture in (stamped("JPEG", 0), stamped("JPEG", 0), stamped("JPEG", 1), good(1)):
        with open_station() as station:
            station.submit(picture)
    assert rows(log, "cause") == [(None,), ("repeated_frame",), ("repeated_frame",), (None,)]

from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from PIL import Image, ImageFilter

import pvedge
from pvedge.locating.appearance import Appearance, baseline_of
from pvedge.model import load_model, save_model
from pvedge.station import monitors
from pvedge.station.monitors import DriftMonitor
from tests.photos import jpeg, photo
from tests.station.rig import good

QUARTER_LESS_LIGHT = 0.75 ** (1 / 2.2)


def tablets(rng, count, spread, *, light=1.0, defects=0.0, score=0.25):
    """Two faces that differ in brightness, and a long tail in every measure."""
    for _ in range(count):
        face = rng.choice([-spread, spread])
        noise = spread * rng.standard_t(5, 4) * (0.5, 4, 1, 1)
        look = Appearance(*np.exp(noise[:3]) * (0.6 * light * np.exp(face), 100, 120))
        bad = rng.random() < defects
        yield SimpleNamespace(
            appearance=look, score=0.95 if bad else score + noise[3], verdict="defective" if bad else "normal"
        )


def taught_watch(rng, count, spread):
    taught = list(tablets(rng, count, spread))
    return DriftMonitor(
        baseline_of([each.appearance for each in taught], [each.score for each in taught]), None
    )


@pytest.mark.parametrize(("taught", "spread"), [(5, 0.08), (20, 0.03), (200, 0.15)])
def test_ten_thousand_steady_parts_raise_no_alarm_even_after_few_photos(taught, spread):
    rng = np.random.default_rng(taught)
    watch = taught_watch(rng, taught, spread)
    assert not [
        event for each in tablets(rng, 10_000, spread, defects=0.05) for event in watch.observe([each])
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_dimmed_lamp_raises_one_alarm_within_100_parts_and_a_new_lamp_ends_it(seed):
    rng = np.random.default_rng(seed)
    watch, told = taught_watch(rng, 20, 0.03), []
    for light in (1, QUARTER_LESS_LIGHT, 1):
        told.append([e.kind for each in tablets(rng, 100, 0.03, light=light) for e in watch.observe([each])])
    assert told == [[], ["drift"], ["drift_over"]]


def test_scores_that_creep_up_raise_an_alarm_while_every_part_still_passes():
    rng = np.random.default_rng(0)
    watch = taught_watch(rng, 20, 0.02)
    for each in tablets(rng, 100, 0.02, score=0.35):
        watch.observe([each])
    assert watch.alarms == ("score",)


@pytest.mark.parametrize(
    ("measure", "change"),
    [
        (None, lambda image: image),
        ("brightness", lambda image: image.point(lambda level: level * QUARTER_LESS_LIGHT)),
        ("sharpness", lambda image: image.filter(ImageFilter.GaussianBlur(1.6))),
        ("size", lambda image: image.resize((272, 204), Image.Resampling.LANCZOS)),
    ],
)
def test_a_changed_rig_is_noticed_in_real_pictures_and_the_model_stays_as_it_was(
    open_station, any_model, measure, change
):
    before, files = any_model.read_bytes(), [jpeg(change(photo(seed).image), 92) for seed in range(8)]
    with open_station(any_model) as station:
        for number in range(36):
            station.submit(files[number % 8])
    alarms = station.records[-1].drift
    assert measure in alarms if measure else not alarms
    assert sum(each.kind == "drift" for each in station.events) == len(alarms)
    assert any_model.read_bytes() == before


def test_a_new_threshold_and_an_export_keep_the_baseline(trained_model, dataset, tmp_path):
    pvedge.choose_threshold(trained_model, dataset, tmp_path / "a.pvedge")
    pvedge.export_model(tmp_path / "a.pvedge", "onnx", tmp_path / "b.pvedge")
    baseline = load_model(tmp_path / "b.pvedge").manifest.baseline
    assert baseline == load_model(trained_model).manifest.baseline
    assert (baseline.brightness.count, baseline.score.count) == (12 + 6, 6)


def test_a_model_without_a_baseline_gets_one_from_its_first_parts_that_outlasts_a_restart(
    open_station, taught_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(monitors, "LEARNING_PARTS", 10)
    model = load_model(taught_model)
    save_model(
        replace(model, manifest=msgspec.structs.replace(model.manifest, baseline=None)), tmp_path / "m"
    )
    with open_station(tmp_path / "m") as first:
        for number in range(10):
            first.submit(good(number))
    with open_station(tmp_path / "m") as second:
        for number in range(36):
            second.submit((pvedge.read_image(good(number % 10)) * 0.75).astype(np.uint8))
    assert ["no baseline" in each.events[1].message for each in (first, second)] == [True, False]
    assert "brightness" in second.status().drift

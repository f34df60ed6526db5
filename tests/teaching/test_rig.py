"""A model that remembers its rig."""

import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from PIL import Image, ImageDraw

import pvedge
from pvedge.model import load_model
from pvedge.synthetic import damage
from pvedge.teaching.operating_range import _robust_spread
from tests.photos import LENGTH_PX, PRODUCT
from tests.rig_photos import (
    AREA,
    LENGTH_MM,
    REGION,
    SECOND,
    frame,
    good_frames,
    piece,
    tablet,
    write_frames,
)

AREA_TEXT = ",".join(map(str, AREA))


def stained(seed):
    good = tablet(seed)
    return frame(seed, replace(good, sprite=damage(good.sprite, "stain", np.random.default_rng(seed), 2.5)))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("rig")
    for split, seeds in (("train", range(12)), ("val", range(20, 26))):
        write_frames(root / split / "normal", list(map(frame, seeds)))
        write_frames(root / split / "defective", [stained(50 + seed) for seed in seeds])
    return root


@pytest.fixture(scope="module")
def model(data, run_cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "rig.pvedge"
    options = ("--rig", "--area", AREA_TEXT, "--length-mm", LENGTH_MM)
    run = run_cli("teach", data / "train" / "normal", "-o", path, *options)
    assert run.status == 0 and "fixed rig" in run.stdout, run.stderr
    return path


@pytest.fixture(scope="module")
def inspector(model):
    with pvedge.Inspector(model) as opened:
        yield opened


def test_good_tablets_are_normal_and_measured(inspector):
    results = [inspector.inspect(frame(seed)) for seed in range(100, 105)]
    assert sum(each.verdict == "normal" for each in results) >= 4
    for (found,) in (each.tablets for each in results):
        assert found.length_mm == pytest.approx(LENGTH_MM, rel=0.02)
        assert found.width_mm == pytest.approx(LENGTH_MM / PRODUCT.aspect, rel=0.04)


@pytest.mark.parametrize(("scale", "word"), [(0.9, "shorter"), (1.1, "longer")])
def test_a_lone_tablet_is_held_to_the_taught_size(inspector, scale, word):
    result = inspector.inspect(frame(100, tablet(100, scale=scale)))
    assert result.cause == "size" and word in result.reason
    assert result.tablets[0].length_mm == pytest.approx(scale * LENGTH_MM, rel=0.02)


def test_the_odd_one_of_two_is_named_alone(inspector):
    result = inspector.inspect(frame(100, tablet(100), tablet(100, SECOND, scale=0.8)))
    assert [each.cause == "size" for each in result.tablets] == [False, True]


def test_a_darker_tablet_is_blamed_and_a_dimmer_lamp_is_not(inspector):
    darker = replace(PRODUCT, colour=tuple(round(0.78 * level) for level in PRODUCT.colour))
    assert inspector.inspect(frame(100, tablet(100, product=darker))).cause == "colour"
    assert inspector.inspect(frame(100, gain=0.78)).cause in (None, "light")


def test_the_area_is_remembered(inspector):
    assert len(inspector.inspect(frame(100, tablet(100), piece(3, (467, 160), 0.15))).tablets) == 1
    assert inspector.inspect(frame(100, tablet(100), piece(3, SECOND))).verdict != "normal"
    _, cut = inspector.inspect(frame(100, tablet(100), tablet(100, (405, 160), angle_deg=0))).tablets
    assert (cut.cause, cut.length_mm) == ("cut", None) and "area" in cut.reason


def test_options_that_conflict_with_the_rig_are_an_error(inspector, model, tmp_path):
    assert inspector.inspect(frame(100), area=AREA) == inspector.inspect(frame(100))
    for options in ({"cropped": True}, {"region": REGION}, {"area": REGION}):
        with pytest.raises(
            pvedge.PvedgeError, match=rf"watches the area \(30, 20, 450, 300\): drop --{next(iter(options))}"
        ):
            inspector.inspect(frame(100), **options)
    with pytest.raises(pvedge.PvedgeError, match="drop --cropped"):
        pvedge.Station(model, tmp_path / "line.db", cropped=True)


def test_the_commands_show_the_rig_and_the_millimetres(model, data, run_cli):
    photo = data / "val" / "normal" / "00.png"
    (found,) = run_cli("inspect", model, photo, "--json").json[0]["tablets"]
    assert f"{found['length_mm']:.2f} x {found['width_mm']:.2f} mm" in run_cli("inspect", model, photo).stdout
    assert f"frames of 480 x 320 px, area {AREA}" in run_cli("info", model).stdout


def test_a_station_logs_the_millimetres(model, run_cli, tmp_path):
    with pvedge.Station(model, tmp_path / "line.db") as station:
        (found,) = station.submit(frame(100)).result().tablets
    assert found.length_mm == pytest.approx(LENGTH_MM, rel=0.02)
    (logged,) = run_cli("log", tmp_path / "line.db", "--list", "--json").json[0]["tablets"]
    assert (logged["length_mm"], logged["width_mm"]) == (found.length_mm, found.width_mm)


def test_the_digest_covers_the_rig(model):
    loaded = load_model(model)
    rig = msgspec.structs.replace(loaded.manifest.rig, length_mm=2 * LENGTH_MM)
    assert replace(loaded, manifest=msgspec.structs.replace(loaded.manifest, rig=rig)).digest != loaded.digest


@pytest.mark.parametrize(
    "command",
    [
        ("threshold",),
        ("export", "--to", "onnx"),
        ("optimize", "--backend", "onnxruntime", "--no-fine-tune", "--runs", 3),
    ],
    ids=lambda words: words[0],
)
def test_a_model_made_from_it_keeps_the_rig(model, data, run_cli, tmp_path, command):
    run = run_cli(command[0], model, *command[1:], "--data", data, "-o", tmp_path / "new.pvedge")
    assert run.status == 0, run.stderr
    before, after = load_model(model), load_model(tmp_path / "new.pvedge")
    assert (after.manifest.rig, after.locator) == (before.manifest.rig, before.locator)


def test_a_region_is_remembered_and_holds_one_thing(tmp_path):
    pvedge.teach(good_frames(6), tmp_path / "region.pvedge", rig=True, region=REGION)
    with pvedge.Inspector(tmp_path / "region.pvedge") as inspector:
        (found,) = inspector.inspect(frame(100, tablet(100), tablet(100, SECOND))).tablets
        assert found.box[2] < REGION[2] and found.length_mm is None
        assert inspector.inspect(frame(100, tablet(100), piece(3, (230, 70)))).cause == "unexplained_object"
        assert inspector.inspect(frame(100, tablet(100, SECOND))).cause == "no_tablet"
        for x in (56, 225):
            (cut,) = inspector.inspect(frame(100, tablet(100, (x, 160), angle_deg=0))).tablets
            assert cut.cause == "cut"
        reaching_in = frame(100, tablet(100, angle_deg=90), tablet(5, (290, 160), angle_deg=0))
        assert inspector.inspect(reaching_in).cause == "unexplained_object"


def test_a_classifier_learns_the_rig_too(data, tmp_path):
    quick = {"weights": "none", "epochs": 1, "batch_size": 8, "threads": 1, "device": "cpu", "fp32": True}
    pvedge.train(data, "timm:test_resnet", tmp_path / "m.pvedge", rig=True, length_mm=LENGTH_MM, **quick)
    with pvedge.Inspector(tmp_path / "m.pvedge") as inspector:
        result = inspector.inspect(frame(100, tablet(100, scale=0.9)))
    assert result.cause == "size" and result.tablets[0].length_mm == pytest.approx(0.9 * LENGTH_MM, rel=0.02)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"length_mm": 8}, "give --rig too"),
        ({"rig": True, "length_mm": float("nan")}, "a length above 0"),
        ({"rig": True, "region": (90, 110, 190, 210)}, "runs past the region .* widen --region"),
        ({"rig": True, "region": (20, 40, 160, 280)}, "runs past the region .* widen --region"),
        ({"rig": True, "area": (90, 110, 190, 210)}, "runs past the area .* widen --area"),
        ({"rig": True, "cropped": True}, "--cropped photos show none"),
        ({"rig": True, "area": (0, 0, 500, 300)}, "leaves this 480 x 320 photo"),
    ],
)
def test_an_impossible_request_is_refused(data, tmp_path, options, words):
    with pytest.raises(pvedge.PvedgeError, match=words):
        pvedge.teach(data / "train" / "normal", tmp_path / "m.pvedge", **options)


def test_a_stray_size_is_named_and_does_not_open_the_limit(tmp_path):
    frames = [*good_frames(7), frame(7, tablet(7, scale=1.2))]
    taught = pvedge.teach(write_frames(tmp_path / "good", frames), tmp_path / "m.pvedge", rig=True)
    assert any(name.endswith("07.png") and "longer" in reason for name, reason in taught.left_out)
    limits = taught.manifest.operating_range.usual["length_px"]
    assert 0.9 * LENGTH_PX < limits.low < limits.high < 1.1 * LENGTH_PX


@pytest.mark.parametrize("name", ["length_px", "rig_brightness"])
def test_one_far_tablet_widens_no_limit_and_a_second_kind_does(name):
    usual = [{name: value} for value in np.linspace(0.99, 1.01, 11)]
    assert _robust_spread([*usual, {name: 1.3}], name) == _robust_spread(usual, name)
    assert _robust_spread(usual + [{name: 1.3}] * 5, name)[1] >= 1.3


def test_a_hair_is_no_wrong_pixel_format(inspector):
    image = Image.fromarray(frame(100, tablet(100, angle_deg=90)))
    ImageDraw.Draw(image).line((260, 60, 440, 260), fill=(10, 10, 10), width=2)
    assert inspector.inspect(image).cause == "unexplained_object"


def test_the_evidence_and_the_report_name_the_rigs_area(model, data, run_cli, tmp_path):
    copy = shutil.copy(model, tmp_path / "m.pvedge")
    run = run_cli("evaluate", copy, "--data", data, "--record", "--report", tmp_path / "report.html")
    assert run.status == 0, run.stderr
    assert load_model(copy).manifest.evidence[0].area == AREA
    assert f"in the area {list(AREA)}" in (tmp_path / "report.html").read_text()

"""A low score is not enough: the tablet must be the product. Whatever is not normal says why."""

import math
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pvedge
from benchmarks.accuracy.look_alikes import look_alikes
from pvedge.errors import PictureCause, TabletCause
from pvedge.imaging import open_photo
from pvedge.locating import Locator
from pvedge.locating.crops import find_rois
from pvedge.locating.options import PhotoOptions
from pvedge.model import load_model
from pvedge.results.judging.predictor import Predictor
from pvedge.results.judging.rules import Rules
from pvedge.synthetic import PRODUCTS, Placement, compose, draw_surface, draw_tablet, tablet_photo
from tests.photos import LENGTH_PX, PRODUCT, other_product, photo, tray
from tests.training.photos import ARCH, QUICK


@pytest.fixture(scope="module", params=["taught", "trained"])
def inspector(request):
    with pvedge.Inspector(request.getfixturevalue(f"{request.param}_model")) as opened:
        yield opened


def row_of(shares, seed=0):
    """Good tablets from left to right, each that share of the usual length."""
    rng = np.random.default_rng(seed)
    placed = [
        Placement(
            draw_tablet(PRODUCT, rng, 130), share * LENGTH_PX, rng.uniform(0, 360), 130 + 220 * place, 150
        )
        for place, share in enumerate(shares)
    ]
    return compose(draw_surface("cloth", (40 + 220 * len(shares), 300), rng), placed, rng).image


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"colour": (150, 200, 150)}, "colour"),
        ({"shape": "round", "aspect": 1}, "other_product"),
        ({"aspect": 2.8}, "other_product"),
        ({"aspect": 2.0}, "shape"),
        ({"imprint": ""}, "other_product"),
    ],
    ids=str,
)
def test_another_product_is_never_normal_and_is_named(inspector, change, cause):
    results = [inspector.inspect(other_product(seed, **change)) for seed in range(3)]
    assert {(each.verdict in ("defective", "review"), each.cause) for each in results} == {(True, cause)}


def test_a_classifiers_score_and_threshold_stay_the_papers(trained_model):
    with pvedge.Inspector(trained_model) as classifier:
        result = classifier.inspect(other_product(0, imprint=""))
    (tablet,) = result.tablets
    assert tablet.score == pytest.approx(1 - tablet.probabilities["normal"], abs=1e-6)
    assert (result.threshold, result.verdict, tablet.held) == (0.40, "review", True)
    assert tablet.score < 0.30 < tablet.anomaly_score == result.to_json()["tablets"][0]["anomaly_score"]


def test_damage_says_where_it_is(taught_model):
    with pvedge.Inspector(taught_model) as taught:
        chip, speck = taught.inspect(photo(100, "chip").image), taught.inspect(photo(100, "speck").image)
    assert (chip.cause, speck.cause) == ("damage", "damage")
    assert chip.reason.startswith("damage near the edge (score 0.")
    assert speck.reason.startswith("damage on the face (score 0.")
    assert not chip.tablets[0].held


def test_a_piece_is_a_fragment_and_no_reason_to_move_closer(inspector):
    assert {inspector.inspect(photo(seed, "half").image).cause for seed in range(4)} == {"fragment"}


@pytest.mark.parametrize("share", [0.6, 0.8, 1.3])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_tablet_of_another_size_than_its_neighbours_is_not_normal(inspector, share, count):
    odd, *others = inspector.inspect(row_of([share, *[1] * (count - 1)], seed=count)).tablets
    assert (odd.verdict != "normal", odd.cause) == (True, "size")
    assert ("shorter" if share < 1 else "longer") in odd.reason
    # Of two, nothing says which is right.
    assert [each.cause == "size" for each in others] == [count == 2] * len(others)


@pytest.mark.parametrize(
    ("shares", "flagged"), [([1] * 4 + [1.25] * 4, range(8)), ([1] * 5 + [0.8] * 4, range(5, 9))]
)
def test_tablets_of_another_size_that_lie_together_do_not_vouch_for_each_other(inspector, shares, flagged):
    tablets = inspector.inspect(row_of(shares)).tablets
    assert {tablets[number].cause for number in flagged} == {"size"}
    assert (tablets[0].cause == "size") == (0 in flagged)


def test_a_darker_second_face_is_learnt(tmp_path):
    faces = [other_product(seed, colour=(235,) * 3 if seed < 12 else (180,) * 3) for seed in range(17)]
    assert not [why for _, why in pvedge.teach(faces, tmp_path / "m").left_out if "darker" in why]


def test_perspective_across_a_tray_is_no_difference_in_size(inspector):
    tablets = inspector.inspect(row_of(np.linspace(0.88, 1.12, 8))).tablets
    assert len(tablets) == 8 and "size" not in [each.cause for each in tablets]


@pytest.mark.parametrize("share", [0.6, 0.8, 1.3])
def test_screen_and_teach_see_another_size(share, tmp_path):
    image = row_of([1, 1, 1, share, 1, 1, 1])
    (screened,) = pvedge.screen(image)
    assert [number for number, each in enumerate(screened.tablets) if each.reason] == [3]
    assert screened.tablets[3].outlier
    assert "beside it" in pvedge.teach(image, tmp_path / "m").left_out[0][1]


def test_a_darker_tablet_on_an_unchanged_table_is_not_normal(inspector):
    for seed in range(4):
        result = inspector.inspect(dict(look_alikes(photo(seed).image))["25% darker"])
        assert (result.verdict != "normal", result.cause) == (True, "colour")


def test_a_darker_tablet_on_a_black_table_is_not_normal(shared_data, tmp_path):
    pills = shared_data / "speckled-pills"
    pvedge.teach(sorted((pills / "train" / "normal").iterdir())[:40], tmp_path / "m")
    photos = (Image.open(pills / "val" / "normal" / f"good_{number}.jpg") for number in ("080", "121"))
    with pvedge.Inspector(tmp_path / "m") as taught:
        assert "normal" not in [
            taught.inspect(dict(look_alikes(each))["25% darker"]).verdict for each in photos
        ]


def test_a_dimmer_lamp_is_not_blamed_on_the_tablet(inspector):
    assert "colour" not in [
        inspector.inspect((photo(seed).pixels * 0.75).astype(np.uint8)).cause for seed in range(4)
    ]


def test_screen_sees_a_darker_tablet():
    photos = [photo(seed).image for seed in range(8)]
    photos[5] = dict(look_alikes(photos[5]))["25% darker"]
    (tablet,) = pvedge.screen(photos)[5].tablets
    assert (tablet.outlier, tablet.reason) == (True, "darker than the others, on the same table")


def test_the_json_has_a_cause_for_the_photo_and_each_tablet(run_cli, taught_model, tmp_path):
    tray(5, 6, {3: "stain"}, severity=2).image.save(tmp_path / "tray.png")
    (line,) = run_cli("inspect", taught_model, tmp_path / "tray.png", "--json").json
    assert (line["verdict"], line["cause"]) == ("defective", "damage")
    assert all((each["verdict"] == "normal") == (each["cause"] is None) for each in line["tablets"])


def test_each_retake_of_a_whole_photo_has_its_cause(inspector):
    good = photo(1).image
    assert inspector.inspect(b"no photo").cause == "unreadable"
    assert inspector.inspect(draw_surface("cloth", (320, 240), np.random.default_rng(0))).cause == "no_tablet"
    assert inspector.inspect(good, expect=2).cause == "count"
    assert inspector.inspect(tray(1, 3).image, cropped=True).cause == "count"


def test_a_classifier_of_many_products_passes_each_of_them_and_no_other(tmp_path):
    def picture(name, seed, defect=None):
        return tablet_photo(PRODUCTS[name], seed, defect=defect, severity=2.5, size=(320, 240), length_px=130)

    names, seeds = ("round", "oval", "caplet"), iter(range(1000))
    for split, count in (("train", 8), ("val", 2)):
        for label, defect in (("normal", None), ("defective", "stain")):
            (tmp_path / split / label).mkdir(parents=True)
            for name in names * count:
                picture(name, seed := next(seeds), defect).image.save(
                    tmp_path / split / label / f"{seed}.png"
                )
    model = pvedge.train(tmp_path, ARCH, tmp_path / "m.pvedge", **QUICK).model
    with pvedge.Inspector(model) as classifier:
        known = [classifier.inspect(picture(name, next(seeds)).image).tablets[0] for name in names * 8]
        others = [
            classifier.inspect(picture(name, 1).image).tablets[0]
            for name in ("capsule", "softgel", "hexagon")
        ]
    assert sum(each.held for each in known) <= 2
    assert all(each.held for each in others)


@pytest.fixture(scope="module")
def scored(trained_model):
    model, picture = load_model(trained_model), open_photo(photo(900).image)
    predictor = Predictor(model, "onnxruntime", 1, measuring=True)
    (tablet,) = predictor.score([predictor.crop(picture, *find_rois(picture, Locator(), PhotoOptions()))])
    return Rules(model.manifest, model.manifest.operating_range), tablet


SCORES = st.floats(0, 1) | st.sampled_from([0.0, 0.3, 0.4, math.nan, math.inf, -math.inf])
FACTORS = st.floats(0.2, 5) | st.just(math.nan)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(SCORES, SCORES, st.booleans(), st.data())
def test_normal_has_to_be_earned_three_times(scored, score, anomaly, fragment, data):
    rules, tablet = scored
    limits, roi, measures = rules.operating_range, tablet.inputs.roi, dict(tablet.inputs.measures)
    for name, factor in data.draw(
        st.dictionaries(st.sampled_from(sorted(measures)), FACTORS, max_size=2)
    ).items():
        measures[name] *= factor
    roi = replace(roi, detection=replace(roi.detection, fragment=float(fragment)))
    inputs = replace(tablet.inputs, roi=roi, measures=measures)
    (decision,) = rules.decide([replace(tablet, inputs=inputs, score=score, anomaly_score=anomaly)])
    in_range = all(measures[name] in bounds for name, bounds in limits.bounds.items())
    earned = (
        in_range and not fragment and 0 <= score < 0.3 and 0 <= anomaly < rules.manifest.detector.threshold
    )
    if measures == tablet.inputs.measures or not earned:
        assert (decision.verdict == "normal") == earned
    causes = {"normal": (None,), "retake": get_args(PictureCause)}.get(
        decision.verdict, get_args(TabletCause)
    )
    assert decision.cause in causes and (decision.reason is None) == (decision.cause is None)
    assert decision.verdict != "defective" or score >= 0.4


@pytest.mark.parametrize("wrong", ["mono", "swapped"])
def test_a_wrong_format_is_the_frames_and_a_good_tablet_rules_it_out(taught_model, wrong):
    manifest, picture = load_model(taught_model).manifest, open_photo(photo(10_000).image)
    with pvedge.Inspector(taught_model) as opened:
        (located,) = find_rois(picture, Locator(threads=1), PhotoOptions())
        (good,) = opened._predictor.score([opened._predictor.crop(picture, located)])
    rules, roi, measures = Rules(manifest, manifest.operating_range), good.inputs.roi, good.inputs.measures
    change = {"chroma": 0} if wrong == "mono" else {"red": measures["blue"], "blue": measures["red"]}

    def odd(**fields):
        found = replace(roi, detection=replace(roi.detection, **fields))
        return replace(good, inputs=replace(good.inputs, roi=found, measures=measures | change))

    assert rules.decide([good, odd(confidence=0)])[1].cause == "unexplained_object"
    assert rules.decide([good, odd(fragment=1)])[1].cause == "fragment"
    assert rules.decide([good, odd()])[1].verdict != "normal"
    assert all(wrong in each.reason for each in rules.decide([odd(), odd(fragment=1)]))

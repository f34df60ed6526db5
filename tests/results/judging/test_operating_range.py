"""A model judges only pictures like those that it was proven on, and says what to change."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pvedge
from benchmarks.accuracy import degradations
from benchmarks.accuracy.degradations import SWEEP, gained
from pvedge.data.loader import Loader
from pvedge.errors import DatasetError
from pvedge.results.judging.picture import range_problem
from pvedge.synthetic import DEFECTS
from pvedge.teaching.batch import load_batch, whole_tablets
from pvedge.teaching.operating_range import fit_range
from pvedge.teaching.robustness import Robustness
from tests.photos import jpeg, photo

FORMATS = Path(__file__).parents[2] / "formats"
EVERY = {name: degrade for kind in SWEEP.values() for name, degrade in kind.items()}


@pytest.fixture(scope="module", params=["taught", "trained"])
def inspector(request):
    with pvedge.Inspector(request.getfixturevalue(f"{request.param}_model")) as opened:
        yield opened


def saved(seed, defect=None, **options):
    """As the shared models' own photos were."""
    return Image.fromarray(pvedge.read_image(jpeg(photo(seed, defect, **options).image, 92)))


@pytest.fixture(scope="module")
def good(inspector):
    return next(each for each in map(saved, range(9)) if inspector.inspect(each).verdict == "normal")


def test_no_degradation_turns_a_caught_defect_normal(inspector):
    defects = [saved(seed, kind) for seed, kind in enumerate(DEFECTS)]
    caught = [each for each in defects if inspector.inspect(each).verdict == "defective"]
    assert caught
    for name, degrade in EVERY.items():
        assert "normal" not in [each.verdict for each in inspector.inspect_many(map(degrade, caught))], name


def test_clean_good_photos_get_no_retake(inspector):
    assert "retake" not in [each.verdict for each in inspector.inspect_many(map(saved, range(500, 540)))]


@pytest.mark.parametrize(
    ("degrade", "cause", "words"),
    [
        (gained(0.3), "light", "too dark for this model"),
        (gained(0.75, 1, 1.25), "light", "white balance"),
        (EVERY["grey"], "light", "mono or raw Bayer"),
        (lambda image: image.convert("L").convert("RGB"), "light", "mono"),
        (EVERY["raw Bayer"], "light", "mono or raw Bayer"),
        (EVERY["undeclared BGR"], "light", "red and blue look swapped"),
        (EVERY["12 bits in 16"], "light", "only 12 of its 16 bits"),
        (lambda image: np.asarray(image).astype(np.uint16) * 4, "light", "--bit-depth 10"),
        (EVERY["defocus 3 px"], "focus", "blurred"),
        (EVERY["JPEG 10"], "focus", "compressed"),
        (lambda image: degradations.noisy(20, image), "focus", "noisy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_outside_the_range_is_a_retake_that_names_its_cause(inspector, good, degrade, cause, words):
    result = inspector.inspect(degrade(good))
    assert (result.verdict, result.cause) == ("retake", cause)
    assert words in result.reason


def test_a_declared_format_is_judged(inspector, good):
    bgr, deep = (EVERY[name](good) for name in ("undeclared BGR", "12 bits in 16"))
    assert inspector.inspect(pvedge.Frame(bgr, order="bgr")).verdict == "normal"
    assert inspector.inspect(deep, bit_depth=12).verdict == "normal"


@pytest.mark.parametrize("view", [{}, {"cropped": True}])
def test_a_small_tablet_is_told_the_length_that_the_model_needs(inspector, good, view):
    result = inspector.inspect(degradations.shrunk(0.3, good), **view)
    length, needed = re.fullmatch(
        r"the tablet is (\d+) px long and this model needs (\d+): move closer", result.reason
    ).groups()
    assert (result.verdict, result.cause) == ("retake", "scale")
    assert int(length) == pytest.approx(39, abs=2)
    assert int(needed) == inspector.manifest.operating_range.bounds["length_px"].low


def test_info_shows_the_range_and_what_it_was_measured_on(run_cli, taught_model, trained_model):
    taught, trained = (run_cli("info", each).stdout for each in (taught_model, trained_model))
    assert re.search(r"operating range +measured on 10 drawn defects", taught)
    assert re.search(r"operating range +measured on \d real", trained)
    assert re.search(r"product check +learnt from 12 normal tablets", trained)
    (stored,) = run_cli("info", taught_model, "--json").json
    assert 50 < stored["operating_range"]["bounds"]["length_px"]["low"] < 130


def test_known_defects_measure_a_taught_models_range(dataset, tmp_path):
    teaching = pvedge.teach(
        dataset / "train" / "normal", tmp_path / "m", defective=dataset / "val" / "defective"
    )
    assert "6 real and 4 drawn defects" in teaching.manifest.operating_range.origin


@pytest.mark.parametrize("name", ["50% of the size", "defocus 2 px", "JPEG 10"])
def test_a_few_poor_photos_do_not_open_the_range(name):
    geometry, photos = load_batch(Loader(), [*map(saved, range(20)), EVERY[name](saved(20))])
    *sound, poor = (each.measures for each in whole_tablets(photos))
    limits = fit_range([*sound, poor], Robustness((), 0, 0, 0), geometry, 0.12)
    assert len(sound) == 20 and not any(range_problem(each, limits) for each in sound)
    assert range_problem(poor, limits) and "1 poorly photographed" in limits.origin


def test_a_model_of_mono_pictures_takes_them(tmp_path):
    pvedge.teach([saved(seed).convert("L") for seed in range(12)], tmp_path / "m")
    with pvedge.Inspector(tmp_path / "m") as mono:
        assert "retake" not in [mono.inspect(saved(seed).convert("L")).verdict for seed in range(20, 25)]
        assert mono.inspect(saved(20)).verdict != "normal"


def test_teaching_from_tablets_too_small_to_show_damage_is_refused(tmp_path):
    with pytest.raises(
        DatasetError, match=r"are 3\d px long, which is too small to show damage.*at least 4\d px"
    ):
        pvedge.teach([saved(seed, size=(120, 90), length_px=36) for seed in range(8)], tmp_path / "m")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("name", json.loads((FORMATS / "models.json").read_text(encoding="utf-8")))
def test_a_model_of_format_1_gets_a_range_from_its_baseline(run_cli, name):
    tray = Image.open(FORMATS / "tray.jpg").convert("RGB")
    causes = {
        "35% of the size": "scale",
        "brightness x0.7": "light",
        "grey": "light",
        "defocus 3 px": "focus",
    }
    with pvedge.Inspector(FORMATS / name) as released:
        for degradation, cause in causes.items():
            tablets = released.inspect(EVERY[degradation](tray)).tablets
            assert {(each.verdict, each.cause) for each in tablets if each.cause != "fragment"} == {
                ("retake", cause)
            }
    assert "estimated from the stored baseline" in run_cli("info", FORMATS / name).stdout


def test_real_capsules_keep_their_defects_and_their_good_ones(shared_data, tmp_path):
    capsules = shared_data / "capsules"
    pvedge.teach(capsules / "train" / "normal", tmp_path / "m")
    with pvedge.Inspector(tmp_path / "m") as taught:
        assert "retake" not in [each.verdict for each in taught.inspect_many(capsules / "val" / "normal")]
        defects = taught.inspect_many(capsules / "val" / "defective")
        caught = [Image.open(each.source).convert("RGB") for each in defects if each.verdict == "defective"]
        assert len(caught) >= 8
        for name in ("brightness x1.3", "defocus 3 px", "15% of the size", "JPEG 10", "grey"):
            assert "normal" not in [each.verdict for each in taught.inspect_many(map(EVERY[name], caught))]
        cases = {
            "one-is-smaller.jpg": "size",
            "darker-on-same-table.png": "colour",
            "three-pages.tif": "unreadable",
        }
        assert {name: taught.inspect(shared_data.parent / "cases" / name).cause for name in cases} == cases

"""What teaching says of a model holds on new photos, and teaching keeps what it is given."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from pvedge import Inspector, teach
from pvedge.synthetic import DEFECTS, Light, tray_photo
from pvedge.teaching.sensitivity import FEW_PHOTOS
from tests.photos import PRODUCT, other_product, photo, tray


@pytest.fixture(scope="module")
def inspector(taught_model):
    return Inspector(taught_model)


def test_a_photo_in_another_light_or_on_another_table_is_learnt(tmp_path):
    relit = [
        (photo(seed).pixels * gains).astype(np.uint8) for seed, gains in enumerate([0.6, (1, 0.9, 0.72)])
    ]
    moved = photo(2, surface="wood", light=Light(200, 0.7, relief=0.3)).image
    teaching = teach([*relit, moved, *(photo(seed).image for seed in range(3, 10))], tmp_path / "m")
    assert (teaching.left_out, len(teaching.teaching.good_scores)) == ((), 10)


def test_the_user_can_keep_what_would_be_left_out(run_cli, dataset, tmp_path):
    good = shutil.copytree(dataset / "val" / "normal", tmp_path / "good")
    photo(0, "speck", severity=2).image.save(good / "printed.png")
    other_product(1, colour=(150, 190, 235)).save(tmp_path / "back.png")
    refused = run_cli("teach", good, tmp_path / "back.png", "-o", tmp_path / "m")
    assert "printed.png (one place" in refused.stderr
    assert "back.png (another colour" in refused.stderr
    keep = ("--keep", good / ".." / "good" / "printed.png", "--keep", tmp_path / "back.png")
    kept = run_cli("teach", good, *keep, "-o", tmp_path / "m")
    assert ("Left out" in kept.stderr, kept.stderr.count(".png: it stands apart")) == (False, 2)
    assert "8 good tablets" in kept.stdout
    assert Inspector(tmp_path / "m").inspect(good / "printed.png").verdict == "normal"


def test_the_promise_is_made_on_whole_photos(tmp_path):
    lights = [Light(120 * seed, relief=0.05 + 0.1 * seed) for seed in range(3)]
    trays = [tray(seed, 6, light=light).image for seed, light in enumerate(lights)]
    together = teach(trays, tmp_path / "m")
    assert (together.teaching.photos, FEW_PHOTOS in together.advice) == (3, False)
    assert together.manifest.thresholds.origin == "18 good tablets, each scored without its photo"
    alone = teach(trays[0], tmp_path / "m")
    assert "one photo says nothing of the next" in dict(alone.teaching.rows())["false alarms"]
    assert FEW_PHOTOS in alone.advice


def test_a_face_that_one_photo_alone_shows_does_not_lift_the_threshold_above_defects(tmp_path):
    backs = tray_photo(
        replace(PRODUCT, imprint="KLM"), 1, 6, surface="cloth", size=(1200, 900), length_px=130
    )
    teaching = teach([tray(0, 6).image, backs.image], tmp_path / "m")
    assert teaching.teaching.flagged_good >= 6
    assert any("each face" in text for text in teaching.advice)
    damaged = [photo(seed, defect).image for seed, defect in enumerate(DEFECTS)]
    assert "normal" not in [result.verdict for result in Inspector(tmp_path / "m").inspect_many(damaged)]


def test_a_defect_well_above_the_stated_size_is_caught(inspector):
    smallest = inspector.manifest.teaching.smallest_caught
    # A defect of severity 1 is about this long, over the tablet's width.
    for kind, length in {"speck": 0.08, "crack": 0.7, "chip": 0.4}.items():
        photos = [photo(seed, kind, severity=1.5 * smallest[kind] / length).image for seed in range(5)]
        assert 0 < smallest[kind] < 1.2 * length
        assert [result.verdict for result in inspector.inspect_many(photos)].count("normal") <= 1


def test_a_tablet_keeps_its_score_when_turned_moved_or_a_grey_level_brighter(inspector):
    thresholds = inspector.manifest.thresholds
    for seed in range(4):
        pixels = photo(seed).pixels
        same = [
            pixels,
            *(np.rot90(pixels, turns) for turns in (1, 2, 3)),
            pixels[3:, 7:],
            pixels.clip(0, 254) + 1,
        ]
        scores = [result.tablets[0].score for result in inspector.inspect_many(same)]
        assert np.abs(np.subtract(scores, scores[0])).max() < (thresholds.defective - thresholds.review) / 4


def test_a_white_tablet_does_not_pass_for_a_pale_pink_one_in_changing_light(tmp_path):
    def relit(seed, colour):
        warmth = np.random.default_rng(seed).uniform(-0.12, 0.12)
        gains = 0.88 * np.array([1 + warmth, 1, 1 - warmth])
        return (np.asarray(other_product(seed, colour=colour)) * gains).astype(np.uint8)

    assert not teach([relit(seed, (238, 205, 208)) for seed in range(12)], tmp_path / "m").left_out
    white = Inspector(tmp_path / "m").inspect_many(relit(seed, (225, 225, 225)) for seed in range(20, 30))
    assert "normal" not in [result.verdict for result in white]

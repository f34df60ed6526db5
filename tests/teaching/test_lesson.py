import shutil
from dataclasses import replace

import numpy as np
import pytest

from pvedge import Inspector, PvedgeError, teach
from pvedge.drawing import DEFECTS, PRODUCTS, tablet_photo, tray_photo
from pvedge.modelfile import load_model
from tests.photos import PRODUCT, photo, tray


@pytest.fixture(scope="module")
def inspector(taught_model):
    return Inspector(taught_model)


@pytest.mark.parametrize("defect", DEFECTS)
def test_each_defect_is_caught_and_the_heat_points_at_it(inspector, defect):
    for seed in range(3):
        scene = photo(seed, defect, severity=1)
        (tablet,), drawn = inspector.inspect(scene.image).tablets, scene.tablets[0]
        assert tablet.verdict in ("defective", "review")
        defect_px = np.argwhere(drawn.defect_mask)[:, ::-1] + drawn.origin
        assert np.linalg.norm(defect_px - tablet.peak, axis=1).min() < 12


@pytest.mark.parametrize(
    "change",
    [
        {"colour": (150, 190, 235)},
        {"aspect": 2.4},
        {"imprint": "KLM 7"},
        {"imprint": ""},
        {"shape": "round", "aspect": 1},
    ],
    ids=str,
)
def test_a_wrong_product_is_never_normal(inspector, change):
    wrong = [
        tablet_photo(replace(PRODUCT, **change), seed, size=(320, 240), length_px=130) for seed in range(4)
    ]
    assert "normal" not in [inspector.inspect(scene.image).verdict for scene in wrong]


def test_another_table_and_dimmer_light_do_not_make_a_defect(inspector):
    scenes = [photo(seed, surface=surface) for seed, surface in enumerate(["wood", "plain", "steel"] * 3)]
    verdicts = [inspector.inspect((scene.pixels * 0.8).astype(np.uint8)).verdict for scene in scenes]
    assert verdicts.count("defective") <= 1


def test_five_tablets_in_one_photo_are_enough_and_give_the_same_file_twice(tmp_path):
    for name in "ab":
        lesson = teach(tray(0, 5).image, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    facts = dict(lesson.teaching.rows())
    assert "about 1 good tablet in 6 will be flagged" in facts["false alarms"]
    assert facts["misses"].startswith("unknown")
    assert Inspector(tmp_path / "a").inspect(photo(0, "crack").image).verdict == "defective"


def test_a_round_product_is_known_at_any_angle_and_on_either_face(tmp_path):
    options = {"both_faces": True, "length_px": 110, "size": (1000, 750)}
    lesson = teach(tray_photo(PRODUCTS["round"], 0, 16, **options).image, tmp_path / "m")
    assert lesson.manifest.geometry.width == lesson.manifest.geometry.height
    scene = tray_photo(PRODUCTS["round"], 1, 16, defects={0: "speck", 1: "chip", 2: "crack"}, **options)
    verdicts = [tablet.verdict for tablet in Inspector(tmp_path / "m").inspect(scene.image).tablets]
    assert verdicts.count("defective") >= 3
    assert verdicts.count("normal") >= 10


def test_what_must_not_be_learnt_is_named_and_left_out(dataset, tmp_path):
    good = shutil.copytree(dataset / "train" / "normal", tmp_path / "good")
    for seed, defect in enumerate(["speck", "speck", "half"]):
        photo(seed, defect).image.save(good / f"{defect}-{seed}.jpg")
    shutil.copy(good / "speck-0.jpg", good / "speck-again.jpg")
    (good / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    lesson = teach(good, tmp_path / "m")
    names = ["half-2.jpg", "speck-0.jpg", "speck-1.jpg", "speck-again.jpg", "torn.jpg"]
    assert sorted(name for name, _ in lesson.left_out) == [str(good / name) for name in names]
    assert len(lesson.teaching.good_scores) == 12
    assert Inspector(tmp_path / "m").inspect(good / "speck-0.jpg").verdict == "defective"


def test_defective_photos_check_the_threshold_and_a_miss_is_named(run_cli, dataset, tmp_path):
    bad = shutil.copytree(dataset / "val" / "defective", tmp_path / "bad")
    shutil.copy(dataset / "train" / "normal" / "00.jpg", bad / "invisible.jpg")
    run = run_cli("teach", dataset / "train" / "normal", "-o", tmp_path / "m", "--defective", bad)
    assert run.status == 1
    assert "6 of 7 defective photos were caught" in run.stdout
    assert "invisible.jpg comes out normal" in run.stderr
    assert [each.role for each in load_model(tmp_path / "m").manifest.seen].count("thresholded") == 7


def test_too_few_tablets_or_a_folder_of_defects_write_nothing(dataset, tmp_path):
    with pytest.raises(PvedgeError, match="at least 5 good tablets, and found 4"):
        teach(tray(0, 4).image, tmp_path / "m")
    with pytest.raises(PvedgeError, match="defective is named as holding defects"):
        teach(dataset / "train", tmp_path / "m")
    assert not list(tmp_path.iterdir())

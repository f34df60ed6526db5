import shutil
from dataclasses import replace

import numpy as np
import pytest

from pvedge import Inspector, PvedgeError, teach
from pvedge.model import load_model
from pvedge.synthetic import DEFECTS, PRODUCTS, Light, draw_tablet, split, tablet_photo, tray_photo
from tests.photos import PRODUCT, jpeg, other_product, photo, tray

BLUE = (150, 190, 235)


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
        {"colour": BLUE},
        {"aspect": 2.4},
        {"shape": "caplet"},
        {"imprint": "KLM 7"},
        {"imprint": ""},
        {"shape": "round", "aspect": 1},
    ],
    ids=str,
)
def test_a_wrong_product_is_never_normal(inspector, change):
    assert "normal" not in [inspector.inspect(other_product(seed, **change)).verdict for seed in range(4)]


def test_another_shape_is_never_normal_even_when_the_good_tablets_vary_widely(tmp_path):
    surfaces = ("cloth", "wood", "plain", "steel", "stone", "tray")
    lights = [Light(60 * seed, relief=0.06 * seed, noise_levels=1 + seed) for seed in range(6)]
    teach(
        [photo(seed, surface=surfaces[seed], light=lights[seed]).image for seed in range(6)], tmp_path / "m"
    )
    longer = [tablet_photo(replace(PRODUCT, aspect=2.2), seed, length_px=150).image for seed in range(4)]
    assert "normal" not in [result.verdict for result in Inspector(tmp_path / "m").inspect_many(longer)]


@pytest.mark.parametrize("gains", [(0.8, 0.8, 0.8), (0.95, 0.91, 0.87)], ids=["dimmer", "warmer"])
def test_another_lamp_does_not_make_a_defect(inspector, gains):
    relit = [(photo(seed).pixels * gains).astype(np.uint8) for seed in range(9)]
    assert "defective" not in [result.verdict for result in inspector.inspect_many(relit)]


def test_a_table_that_was_never_taught_neither_flags_good_tablets_nor_hides_cracks(inspector):
    def verdicts(defect):
        surfaces = enumerate(["wood", "plain", "steel", "tray"] * 3)
        photos = [jpeg(photo(seed, defect, surface=surface).image, 92) for seed, surface in surfaces]
        return [result.verdict for result in inspector.inspect_many(photos)]

    assert verdicts(None).count("normal") >= 10
    assert "normal" not in verdicts("crack")


def test_varied_good_photos_let_neither_damage_nor_another_imprint_pass(tmp_path):
    def photos(seeds, defects=(None,), **change):
        for seed in seeds:
            rng = np.random.default_rng(seed)
            yield tablet_photo(
                replace(PRODUCTS["round"], **change),
                seed,
                defect=defects[seed % len(defects)],
                surface=("cloth", "wood", "plain", "steel", "stone", "tray")[seed % 6],
                light=Light(rng.uniform(0, 360), rng.uniform(0.1, 0.5), relief=rng.uniform(0.05, 0.18)),
                size=(320, 240),
                length_px=rng.uniform(105, 140),
            ).image

    teach(photos(range(12)), tmp_path / "m")
    good, damaged, other = (
        [result.verdict for result in Inspector(tmp_path / "m").inspect_many(each)]
        for each in (photos(range(20, 32)), photos(range(40, 50), DEFECTS), photos(range(6), imprint="C 5"))
    )
    assert good.count("normal") >= 10
    assert "normal" not in damaged + other


def test_a_tablet_that_stands_out_in_a_small_batch_is_not_learnt(tmp_path):
    def scratched(seed):
        return photo(seed, "scratch", severity=0.8).image

    teaching = teach([scratched(0), *(photo(seed).image for seed in range(1, 6))], tmp_path / "m")
    assert [name for name, _ in teaching.left_out] == ["<Image 1>"]
    assert Inspector(tmp_path / "m").inspect(scratched(0)).verdict != "normal"


def test_a_batch_past_the_limit_is_refused(tmp_path, monkeypatch):
    with pytest.raises(PvedgeError, match="limited to 5,000 photos"):
        teach([b""] * 5001, tmp_path / "m")
    monkeypatch.setattr("pvedge.teaching.batch.MOST_TABLETS", 7)
    with pytest.raises(PvedgeError, match="limited to 7 tablets"):
        teach(tray(0, 8).image, tmp_path / "m")


def test_five_tablets_in_one_photo_are_enough_and_give_the_same_file_twice(tmp_path):
    for name in "ab":
        teaching = teach(tray(0, 5).image, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    facts = dict(teaching.teaching.rows())
    one_in = 6 // (teaching.teaching.flagged_good + 1)
    assert one_in >= 3 and f"about 1 good tablet in {one_in} will be flagged" in facts["false alarms"]
    assert facts["escapes"].startswith("unknown")
    assert Inspector(tmp_path / "a").inspect(photo(0, "crack").image).verdict == "defective"


def test_a_round_product_is_known_at_any_angle_and_on_either_face(tmp_path):
    options = {"both_faces": True, "length_px": 110, "size": (1000, 750)}
    teaching = teach(tray_photo(PRODUCTS["round"], 0, 16, **options).image, tmp_path / "m")
    assert teaching.manifest.geometry.width == teaching.manifest.geometry.height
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
    teaching = teach(good, tmp_path / "m")
    names = ["half-2.jpg", "speck-0.jpg", "speck-1.jpg", "speck-again.jpg", "torn.jpg"]
    assert sorted(name for name, _ in teaching.left_out) == [str(good / name) for name in names]
    assert len(teaching.teaching.good_scores) == 12
    assert Inspector(tmp_path / "m").inspect(good / "speck-0.jpg").verdict == "defective"


def test_defective_photos_check_the_threshold_and_a_miss_is_named(run_cli, dataset, tmp_path):
    bad = shutil.copytree(dataset / "val" / "defective", tmp_path / "bad")
    shutil.copy(dataset / "train" / "normal" / "00.jpg", bad / "invisible.jpg")
    run = run_cli("teach", dataset / "train" / "normal", "-o", tmp_path / "m", "--defective", bad)
    assert run.status == 1
    assert "1 of 7 defective photos came out normal" in run.stdout
    assert "invisible.jpg comes out normal" in run.stderr
    assert [each.role for each in load_model(tmp_path / "m").manifest.seen].count("thresholded") == 7


def test_too_few_tablets_or_a_folder_of_defects_write_nothing(dataset, tmp_path):
    with pytest.raises(PvedgeError, match="at least 5 good tablets, and found 4"):
        teach(tray(0, 4).image, tmp_path / "m")
    with pytest.raises(PvedgeError, match="defective is named as holding defects"):
        teach(dataset / "train", tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_copies_and_strays_do_not_vouch_for_each_other(dataset, tmp_path):
    cracked = photo(50, "crack").image
    changes = [{"colour": BLUE}, {"aspect": 2.4}] * 3
    strays = [other_product(seed, **change) for seed, change in enumerate(changes)]
    teaching = teach(
        [dataset / "train" / "normal", jpeg(cracked, 95), jpeg(cracked, 85), *strays], tmp_path / "m"
    )
    assert (len(teaching.teaching.good_scores), len(teaching.left_out), teaching.two_colours) == (
        12,
        8,
        False,
    )
    results = Inspector(tmp_path / "m").inspect_many([cracked, *strays])
    assert "normal" not in [result.verdict for result in results]


def test_two_shapes_are_two_products_but_two_colours_may_be_two_faces(tmp_path):
    white = [photo(seed).image for seed in range(4)]
    with pytest.raises(PvedgeError, match=r"several products, such as <Image \d> and <Image \d>"):
        teach(white + [other_product(seed, aspect=2.4) for seed in range(4, 8)], tmp_path / "m")
    teaching = teach(white + [other_product(seed, colour=BLUE) for seed in range(4, 8)], tmp_path / "m")
    assert (teaching.two_colours, teaching.left_out) == (True, ())


def test_one_photo_saved_five_times_is_one_tablet(tmp_path):
    with pytest.raises(PvedgeError, match=r"found 1 .*a copy of"):
        teach([jpeg(photo(0).image, quality) for quality in range(91, 96)], tmp_path / "m")


def test_a_medley_of_colours_is_no_product(tmp_path):
    colours = [BLUE, (240, 240, 240), (240, 150, 150), (240, 220, 110), (140, 220, 150), (200, 130, 220)]
    with pytest.raises(PvedgeError, match="another colour than the others"):
        teach([other_product(seed, colour=colour) for seed, colour in enumerate(colours)], tmp_path / "m")


def test_defective_photos_inside_the_good_folder_are_not_learnt(dataset, tmp_path):
    good = shutil.copytree(dataset / "val" / "normal", tmp_path / "lot")
    bad = shutil.copytree(dataset / "val" / "defective", good / "брак")
    teaching = teach(good, tmp_path / "m", defective=bad).teaching
    assert (len(teaching.good_scores), teaching.defective_caught) == (6, 6)


def test_a_photo_is_never_overwritten_with_the_model(run_cli, dataset, tmp_path):
    photos = sorted(shutil.copytree(dataset / "val" / "normal", tmp_path / "lot").iterdir())
    before = photos[0].read_bytes()
    assert run_cli("teach", "-o", *photos).status == 2
    assert photos[0].read_bytes() == before


def test_a_faint_crack_among_good_capsules_is_named_and_does_not_blind_the_model(shared_data, tmp_path):
    train = shared_data / "capsules" / "train"
    good, cracked = sorted((train / "normal").iterdir())[:29], tmp_path / "slipped.jpg"
    for name in ("crack_002.jpg", "crack_003.jpg"):
        shutil.copy(train / "defective" / name, cracked)
        teaching = teach([*good, cracked], tmp_path / "m")
        assert str(cracked) in (*teaching.doubtful, *dict(teaching.left_out))
        verdicts = [each.verdict for each in Inspector(tmp_path / "m").inspect_many(train / "defective")]
        assert verdicts.count("normal") <= 2


def test_a_product_of_halved_tablets_can_be_taught_and_a_whole_one_is_not_it(tmp_path):
    rng = np.random.default_rng(0)
    whole = draw_tablet(PRODUCTS["round"], rng)
    half = split(whole, rng)[0]
    *good, new = (tablet_photo(half, seed, angle_deg=10).pixels for seed in range(13))
    teach(good, tmp_path / "halves.pvedge")
    with Inspector(tmp_path / "halves.pvedge") as inspector:
        assert inspector.inspect(new).cause != "fragment"
        assert inspector.inspect(good[0]).verdict == "normal"
        assert inspector.inspect(tablet_photo(whole, 0).pixels).verdict != "normal"

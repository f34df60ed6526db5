import numpy as np
import pytest

from pvedge import screen
from tests.photos import jpeg, other_product, photo, tray


def test_the_damaged_tablets_of_a_tray_are_its_outliers(run_cli, tmp_path):
    scene = tray(0, 20, {2: "speck", 5: "speck", 9: "crack", 11: "half"})
    scene.image.save(tmp_path / "tray.jpg", quality=92)
    run = run_cli("screen", tmp_path / "tray.jpg", "--json", "--annotate", tmp_path / "marked")
    (tablets,) = [line["tablets"] for line in run.json]
    boxes = np.array([drawn.box for drawn in scene.tablets])
    outliers = {np.abs(boxes - each["box"]).sum(axis=1).argmin() for each in tablets if each["outlier"]}
    assert (run.status, len(tablets), outliers) == (1, 20, {2, 5, 9, 11})
    assert (tmp_path / "marked" / "tray.jpg.annotated.jpg").is_file()


def test_a_uniform_batch_is_never_called_normal(run_cli, tmp_path):
    tray(1, 10).image.save(tmp_path / "tray.jpg", quality=92)
    run = run_cli("screen", tmp_path / "tray.jpg")
    assert (run.status, run.stdout) == (0, "")
    assert run.stderr.startswith("0 outliers among 10 tablets")
    assert "normal" not in run.stderr


def test_an_unreadable_photo_keeps_its_place_and_says_why():
    damaged, whole = screen([b"no photo", tray(2, 6).image])
    assert (damaged.tablets, bool(damaged.reason), len(whole.tablets)) == ((), True, 6)


def test_too_few_tablets_is_an_error(run_cli, tmp_path):
    tray(3, 3).image.save(tmp_path / "tray.jpg")
    run = run_cli("screen", tmp_path / "tray.jpg")
    assert run.status == 2
    assert "at least 5 whole tablets to compare, and found 3" in run.stderr


def test_a_few_tablets_of_another_product_are_outliers(dataset):
    strays = [other_product(seed, colour=(150, 190, 235)) for seed in range(3)]
    batch = screen([*strays, dataset / "train" / "normal"])
    assert [each.tablets[0].outlier for each in batch] == [True] * 3 + [False] * 12
    assert batch[0].tablets[0].reason == "another colour than the others"


def test_a_copy_of_a_photo_does_not_hide_its_defect(dataset):
    cracked = photo(50, "crack").image
    batch = screen([jpeg(cracked, 95), dataset / "train" / "normal", jpeg(cracked, 85)])
    assert [each.tablets[0].outlier for each in batch] == [True, *[False] * 12, True]


@pytest.mark.parametrize("change", [{"colour": (150, 190, 235)}, {"aspect": 2.6}], ids=str)
def test_two_foreign_tablets_among_five_are_an_alarm(change):
    batch = screen(
        [*(other_product(seed, **change) for seed in range(2)), *(photo(seed).image for seed in range(3))]
    )
    assert [each.tablets[0].outlier for each in batch] == [True, True, False, False, False]


def test_a_batch_with_no_two_alike_is_all_outliers():
    colours = [(150, 190, 235), (240, 240, 240), (240, 150, 150), (240, 220, 110), (140, 220, 150)]
    batch = screen([other_product(seed, colour=colour) for seed, colour in enumerate(colours)])
    assert all(each.tablets[0].outlier for each in batch)

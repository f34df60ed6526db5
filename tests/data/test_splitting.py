import io
from collections import Counter

import numpy as np
import pytest

from pvedge.data import open_dataset, separate_copies
from pvedge.data.splitting import linked_groups
from pvedge.errors import DatasetError
from pvedge.imaging import open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.synthetic import PRODUCTS, tablet_photo
from tests.data.building import contents, inner, opened, photos, write_folder, write_zip

GIVEN = contents(
    photos(*(f"{split}/{label}" for split in ("train", "val", "test") for label in ("ok", "ng")))
)


def places(splits):
    return {inner(sample): sample.split for sample in (*splits.train, *splits.val, *splits.test)}


def test_a_made_split_is_stratified_by_kind_and_says_so(dataset_of):
    files = photos("normal", count=100) + photos("chip", "dirt", count=20) + photos("crack", count=1)
    splits = dataset_of(files).for_training()
    assert len(places(splits)) == 141
    for part in (splits.val, splits.test):
        assert Counter(sample.labels[0] for sample in part) == {"normal": 15, "chip": 3, "dirt": 3}
    assert "seed 7: 99 train, 21 val, 21 test" in splits.notes[0]


def test_a_made_split_depends_on_the_seed_and_not_on_where_the_photos_lie(tmp_path):
    files = photos("ok", "ng", count=20)
    folder, archive = write_folder(tmp_path / "a", files), write_zip(tmp_path / "b.zip", files[::-1])
    first = places(opened(folder).for_training())
    assert first == places(opened(archive).for_training()) != places(opened(folder, seed=8).for_training())


def test_a_missing_val_comes_out_of_train_and_test_is_untouched(dataset_of):
    dataset = dataset_of(photos("train/ok", "train/ng", count=20) + photos("test/ok", "test/ng"))
    splits = dataset.for_training()
    assert (len(splits.train), len(splits.val), len(splits.test)) == (34, 6, 4)
    assert (dataset.held_out(), dataset.held_out("val")) == (splits.test, splits.val)


def test_a_split_that_is_absent_is_an_error(dataset_of):
    dataset = dataset_of(photos("train/ok", "train/ng", "val/ok", "val/ng"))
    assert dataset.held_out() == dataset.held_out("val")
    with pytest.raises(DatasetError, match="no test split"):
        dataset.held_out("test")


def test_two_tablets_of_a_class_are_enough_and_one_is_not(dataset_of, tmp_path):
    assert len(dataset_of(photos("ok", "ng")).for_training().val) == 2
    with pytest.raises(DatasetError, match="val split has no defective"):
        opened(write_folder(tmp_path / "one", [*photos("ok"), "ng/1.jpg"])).for_training()


@pytest.mark.parametrize(
    "names",
    [
        ("tablet_{}/a.jpg", "tablet_{}/b.jpg"),
        ("A{}/IMG_1.jpg", "A{}/side/IMG_2.jpg"),
        ("Tablet{}_day.jpg", "tablet{}_night.jpg"),
        ("{}_front.jpg", "{}-Back.png"),
        ("S{}a.jpg", "S{}b.jpg"),
        ("x{}_1.jpg", "x{}_2.jpg"),
        ("IMG_{}.jpg", "IMG_{} (1).jpg", "IMG_{} - Copy.jpg"),
        ("IMG_{}.jpg", "IMG_{}_aug1.jpg", "IMG_{}_rot90_flip.jpg", "IMG_{}.png"),
        ("p{}_jpg.rf.0a1b.jpg", "p{}_jpg.rf.9f8e.jpg"),
    ],
)
def test_a_tablets_photos_stay_together(tmp_path, names):
    tablets = [[f"{('ok', 'ng')[n % 2]}/{name.format(n)}" for name in names] for n in range(100, 140)]
    splits = opened(write_zip(tmp_path / "a.zip", [n for tablet in tablets for n in tablet])).for_training()
    split_of = places(splits)
    assert all(len({split_of[name] for name in tablet}) == 1 for tablet in tablets)
    assert "as 40 tablets" in splits.notes[0]


@pytest.mark.parametrize(
    "name", ["crack_{}.jpg", "IMG_20240101_{}.jpg", "lot1_{}.jpg", "pill_{}.jpg", "day1/{}.jpg"]
)
def test_running_numbers_are_not_views_of_one_tablet(tmp_path, name):
    files = [f"{label}/{name.format(n)}" for label in ("ok", "ng") for n in range(20)]
    dataset = opened(write_zip(tmp_path / "a.zip", files))
    assert len({sample.tablet or sample.name for sample in dataset.samples}) == 40
    assert len(dataset.for_training().val) == 6


@pytest.mark.parametrize(
    "name", ["tablet_20260102_1{:05}", "Pill 2026-01-02 {:03}", "tablet_500mg_{:03}", "tab 2.5 mg {:03}"]
)
def test_a_date_or_a_strength_is_not_a_tablets_number(tmp_path, name):
    files = [f"{label}/{name.format(n)}.jpg" for label in ("ok", "ng") for n in range(20)]
    assert len(opened(write_zip(tmp_path / "a.zip", files)).for_training().val) == 6


@pytest.mark.parametrize(
    "name",
    [
        "WhatsApp Image 2026-01-02 at 10.1{}.2{}",
        "photo_2026-01-02_10-1{}-2{}",
        "KakaoTalk_20260102_10101{}_0{}",
    ],
)
def test_photos_sent_together_are_not_one_tablet(dataset_of, name):
    dataset = dataset_of([f"ok/{name.format(*divmod(n, 5))}.jpg" for n in range(20)])
    assert not any(sample.tablet for sample in dataset.samples)


def test_a_folder_above_the_splits_is_a_product_and_not_a_tablet(dataset_of):
    files = [f"{product}/{name}" for product in ("pill1", "pill2") for name in GIVEN]
    assert places(dataset_of(files).for_training()).keys() == set(files)


def test_a_placeholder_in_the_tablet_column_joins_no_photos(dataset_of):
    rows = "".join(f"{name},{name.split('/')[1]},N/A\n" for name in GIVEN)
    assert places(dataset_of({**GIVEN, "a.csv": "path,label,tablet\n" + rows}).for_training()).keys() == set(
        GIVEN
    )


def test_a_tablet_with_one_good_face_and_one_bad_stays_together(dataset_of):
    split_of = places(
        dataset_of([f"{n}.jpg" for t in range(20) for n in (f"ok/{t}_front", f"ng/{t}_back")]).for_training()
    )
    assert all(split_of[f"ok/{t}_front.jpg"] == split_of[f"ng/{t}_back.jpg"] for t in range(20))


def test_no_tablet_and_no_identical_image_ever_crosses_a_made_split(tmp_path):
    rng = np.random.default_rng(0)
    for seed in range(20):
        tablets, images = rng.integers(0, 40, 80), rng.integers(0, 400, 80)
        files = {f"{n}.jpg": f"{image} {tablets[n] % 2}" for n, image in enumerate(images)}
        rows = "".join(f"{n}.jpg,{('ok', 'ng')[tablet % 2]},T{tablet}\n" for n, tablet in enumerate(tablets))
        path = write_zip(tmp_path / "a.zip", {**files, "a.csv": "path,label,tablet\n" + rows})
        split_of = places(opened(path, seed=seed).for_training())
        assert len(split_of) == 80
        for keys in (tablets, files.values()):
            assert len({(key, split_of[name]) for key, name in zip(keys, files, strict=True)}) == len(
                set(keys)
            )


def test_links_join_groups_through_any_chain():
    rng = np.random.default_rng(0)
    for _ in range(50):
        links = rng.permutation(60)[:50]
        groups = linked_groups([(link, link + 1) for link in links])
        assert len(groups) == 1 + np.sum(np.diff(np.sort(links)) > 1)
        assert all(np.ptp(links[group]) == len(group) - 1 for group in groups)


@pytest.mark.parametrize("other", ["train/ok/x.jpg", "test/chip/x.jpg"])
def test_one_image_under_two_labels_is_refused_by_name(dataset_of, other):
    with pytest.raises(DatasetError, match=r"two labels.*x\.jpg.*x\.jpg"):
        dataset_of({**GIVEN, "train/crack/x.jpg": "same", other: "same"})


def test_an_image_in_two_splits_is_named_and_kept_only_in_the_more_held_out(dataset_of):
    dataset = dataset_of({**GIVEN, "train/ok/x.jpg": "same", "val/ok/y.jpg": "same"})
    splits = dataset.for_training()
    assert places(splits).keys() == {*GIVEN, "val/ok/y.jpg"}
    assert "x.jpg" in splits.notes[0] and "y.jpg" in dataset.notes[0]


def test_a_tablet_in_two_splits_is_named_and_kept_only_in_the_more_held_out(dataset_of):
    rows = [f"{name},{name.split('/')[1]},{'A' if name.endswith('ok/000.jpg') else name}" for name in GIVEN]
    splits = dataset_of({**GIVEN, "a.csv": "\n".join(["path,label,tablet", *rows])}).for_training()
    assert GIVEN.keys() - places(splits).keys() == {"train/ok/000.jpg", "val/ok/000.jpg"}
    assert "One tablet is in two splits" in splits.notes[-1]


def test_a_val_that_is_a_copy_of_train_cannot_be_trained_with(dataset_of):
    files = {f"{split}/{name}": name for split in ("train", "val") for name in photos("ok", "ng")}
    with pytest.raises(DatasetError, match=r"--resplit.*same image.*000\.jpg"):
        dataset_of(files).for_training()


def test_copies_in_one_split_count_as_one_tablet_and_empty_files_are_not_copies(dataset_of):
    dataset = dataset_of({"ok/a.jpg": "same", "ok/b.jpg": "same", "ok/c.jpg": "", "ng/d.jpg": ""})
    assert len({sample.tablet or sample.name for sample in dataset.samples}) == 3


def test_resaved_copies_are_taken_out_of_training_and_named_under_two_labels(tmp_path):
    def jpeg(seed, shrink=1):
        file = io.BytesIO()
        tablet_photo(PRODUCTS["oval"], seed).image.reduce(shrink).save(file, "JPEG")
        return file.getvalue()

    files = {name: jpeg(seed) for seed, name in enumerate(GIVEN)}
    copies = {
        "train/ok/leak.jpg": jpeg(list(GIVEN).index("val/ok/000.jpg"), 2),
        "train/ng/twin.jpg": jpeg(list(GIVEN).index("val/ok/001.jpg"), 2),
    }
    with open_dataset(write_folder(tmp_path, files | copies)) as dataset:
        prints = {sample.name: fingerprint(open_photo(sample.read())) for sample in dataset.samples}
        splits = separate_copies(dataset.for_training(), prints)
    assert places(splits).keys() == {*GIVEN, "train/ng/twin.jpg"}
    assert "leak.jpg" in splits.notes[0] and "twin.jpg" in splits.notes[1]

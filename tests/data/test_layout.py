import pytest

from pvedge.errors import DatasetError, PhotoError
from tests.data.building import by_folder, opened, photos, write_folder

LAYOUTS = {
    "PharmaVision": {
        "Train/normal": ("train", "normal"),
        "Train/defective": ("train", "defective"),
        "Val/normal": ("val", "normal"),
        "test/defective": ("test", "defective"),
    },
    "pillQC": {"normal": (None, "normal"), "chip": (None, "chip"), "dirt": (None, "dirt")},
    "class then split": {
        "GOOD/Training": ("train", "normal"),
        "GOOD/valid": ("val", "normal"),
        "NG/train_set": ("train", "defective"),
        "NG/Validation": ("val", "defective"),
    },
    "kinds below defective": {
        "ok": (None, "normal"),
        "bad": (None, "defective"),
        "bad/Crack": (None, "crack"),
        "bad/скол": (None, "скол"),
    },
    "phones and batches are not kinds": {
        "good/iphone": (None, "normal"),
        "bad/iPhone": (None, "defective"),
        "bad/lot 7": (None, "defective"),
        "bad/iPhone/chip": (None, "chip"),
    },
    "several products": {
        "aspirin/normal": (None, "normal"),
        "aspirin/broken_large": (None, "broken_large"),
        "zinc/normal": (None, "normal"),
    },
    "negations": {
        "no_defect": (None, "normal"),
        "Non-Defective": (None, "normal"),
        "intact": (None, "normal"),
        "PASS": (None, "normal"),
        "0_good tablets": (None, "normal"),
        "not ok": (None, "defective"),
        "abnormal": (None, "defective"),
    },
}


@pytest.mark.parametrize("wrapping", ["", "My Data/v2/", "defects/", "good/test/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_are_read_whatever_wraps_them(dataset_of, layout, wrapping):
    expected = {wrapping + folder: meaning for folder, meaning in LAYOUTS[layout].items()}
    dataset = dataset_of(photos(*expected))
    assert by_folder(dataset) == expected
    assert len(dataset.samples) == 2 * len(expected)
    assert dataset.classes[0] == "normal"
    assert dataset.notes == ()


def test_mvtec_is_evaluated_as_it_is_and_trained_on_only_after_a_resplit(dataset_of, tmp_path):
    kinds = ["color", "combined", "faulty_imprint", "pill_type"]
    folders = ["train/good", "test/good", *(f"{top}/{k}" for top in ("test", "ground_truth") for k in kinds)]
    dataset = dataset_of([*photos(*(f"pill/{folder}" for folder in folders), count=5), "pill/license.txt"])
    assert dataset.classes == ("normal", *kinds)
    assert len(dataset.held_out()) == 25
    with pytest.raises(DatasetError, match=r"train split has no defective.*--resplit"):
        dataset.for_training()
    again = opened(tmp_path / "data", resplit=True)
    assert {sample.labels[0] for sample in again.for_training().train} == set(again.classes)
    assert again.held_out() == again.for_training().test


@pytest.mark.parametrize(
    "name",
    [
        "positive",
        "negative",
        "0",
        "1",
        "yes",
        "true",
        "class_a",
        "unlabelled",
        "misc",
        "reference",
        "no_crack",
        "chip free",
        "0 defects",
        "color",
    ],
)
def test_a_name_that_could_mean_either_class_is_asked_about(dataset_of, tmp_path, name):
    with pytest.raises(DatasetError, match=f"'{name}'.*--normal.*--defective"):
        dataset_of(photos("train/normal", "train/defective", f"test/{name}"))
    for answer, defective in (("normal", False), ("defective", True)):
        [sample, _] = opened(tmp_path / "data", **{answer: (name.upper(),)}).held_out()
        assert sample.defective == defective


def test_all_doubtful_names_are_asked_about_at_once(dataset_of):
    with pytest.raises(DatasetError, match="'neg', 'pos' in"):
        dataset_of(photos("x/train/pos", "x/train/neg", "x/val/Pos"))


def test_a_wrapping_folder_named_like_a_class_does_not_answer_for_the_two_inside(dataset_of):
    with pytest.raises(DatasetError, match="'0', '1' in"):
        dataset_of(photos("defects/0", "defects/1"))


def test_one_name_cannot_be_given_to_both_classes(dataset_of):
    with pytest.raises(DatasetError, match="both"):
        dataset_of(photos("a", "b"), normal=("a",), defective=("A", "b"))


@pytest.mark.parametrize("folder", ["normal/cracked", "defective/good"])
def test_a_folder_inside_the_opposite_class_is_refused(dataset_of, folder):
    with pytest.raises(DatasetError, match=f"'{folder}'.*both"):
        dataset_of(photos("normal", "defective", folder))


def test_stray_files_are_passed_over_in_silence(dataset_of):
    strays = [
        ".DS_Store",
        "normal/Thumbs.db",
        "normal/._000.jpg",
        "bad/a.txt",
        "__MACOSX/bad/._1.jpg",
        "._a.csv",
    ]
    dataset = dataset_of(photos("normal", "bad") + strays)
    assert (len(dataset.samples), dataset.notes) == (4, ())


def test_a_cover_picture_is_named_and_left_out(dataset_of):
    dataset = dataset_of([*photos("defects/normal", "defects/bad"), "cover.png"])
    assert len(dataset.samples) == 4
    assert "cover.png" in dataset.notes[0]


def test_many_photos_outside_the_classes_are_refused(dataset_of):
    with pytest.raises(DatasetError, match=r"2 photos are in no class folder.*test.000\.jpg"):
        dataset_of(photos("train/normal", "train/bad", "test"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["readme.txt"], "holds no photo"),
        (["a.jpg", "b.jpg"], "no class folders"),
        ([*photos("normal"), "defective/"], "'defective'.*holds no photo"),
        ([*photos("train/ok", "train/ng", "val/ok"), "val/ng/.DS_Store"], "'val/ng'.*holds no photo"),
        ([*photos("train/ok", "train/ng"), "test/ng/"], "'test/ng'.*holds no photo"),
    ],
)
def test_nothing_to_read_and_empty_classes_are_clear_errors(dataset_of, files, message):
    with pytest.raises(DatasetError, match=message):
        dataset_of(files)


def test_one_class_can_be_measured_but_not_trained_on(dataset_of):
    dataset = dataset_of(photos("good"))
    assert [sample.labels for sample in dataset.held_out()] == [("normal",)] * 2
    with pytest.raises(DatasetError, match=r"no defective photo.*pvedge teach"):
        dataset.for_training()


def test_results_can_be_broken_down_by_subfolder(dataset_of):
    dataset = dataset_of(
        photos("test/good/pixel", "test/bad/pixel", "train/bad/chip/minor", "train/good/tablet 1")
    )
    assert {sample.groups["subfolder"] for sample in dataset.samples} == {"pixel", "chip/minor", "good"}


def test_a_split_folder_is_a_dataset_taken_whole(tmp_path):
    write_folder(tmp_path, photos("test/normal", "test/defective", "train/normal"))
    dataset = opened(tmp_path / "test")
    assert dataset.held_out() == dataset.held_out("val") == dataset.samples
    assert len(dataset.samples) == 4


def test_a_photo_is_read_after_a_change_of_folder_and_a_lost_one_is_a_photo_error(tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path / "data", photos("ok")))
    first, second = opened(".").samples
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data" / second.name).unlink()
    assert first.read() == b"ok/000.jpg"
    with pytest.raises(PhotoError, match=r"001\.jpg"):
        second.read()


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "does not exist"), ("a.xlsx", "CSV UTF-8"), ("a.jpg", "folder")]
)
def test_what_is_no_dataset_is_refused(tmp_path, name, message):
    with pytest.raises(DatasetError, match=message):
        opened(write_folder(tmp_path, ["a.xlsx", "a.jpg"]) / name)


def test_the_real_capsules_keep_their_given_splits(shared_data):
    splits = opened(shared_data / "capsules").for_training()
    assert (len(splits.train), len(splits.val), len(splits.test), splits.notes) == (108, 37, 102, ())
    assert not any(sample.tablet for sample in splits.train)

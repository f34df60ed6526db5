import hashlib
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import pvedge
from pvedge.data import DatasetOptions, open_dataset
from pvedge.data.selection import open_for_calibration
from pvedge.deploy.reference import DeployOptions, open_reference
from pvedge.errors import DatasetError, GateError
from pvedge.model import load_model
from pvedge.synthetic import PRODUCTS, draw_surface, tablet_photo
from tests.data.unlabelled import ALL_GOOD, CLASS_LIKE, in_folders
from tests.photos import photo


@pytest.fixture
def reference_of(tmp_path):
    @contextmanager
    def opened(model, data):
        with open_reference(load_model(model), DeployOptions(data, threads=1), tmp_path / "out") as reference:
            yield reference

    return opened


def folder_of(path, images):
    path.mkdir(parents=True)
    for number, image in enumerate(images):
        image.save(path / f"{number}.jpg", quality=92)
    return path


def good_photos(count):
    return [photo(seed).image for seed in range(count)]


def test_the_reference_verdicts_are_the_inspectors(any_model, dataset, reference_of):
    with (
        reference_of(any_model, dataset / "val") as reference,
        pvedge.Inspector(any_model, threads=1) as inspector,
    ):
        tablets = reference.all_tablets
        assert len(tablets) == 12
        for tablet in tablets.items:
            (inspected,) = inspector.inspect(tablet.name).tablets
            assert (tablet.score, tablets.verdict(tablet)) == (
                pytest.approx(inspected.score, abs=1e-6),
                inspected.verdict,
            )


def test_calibration_takes_training_photos_and_shares_none_with_the_gate(
    trained_model, dataset, reference_of
):
    with reference_of(trained_model, dataset) as reference:
        split = reference.calibration_split
    used, judged = (
        {tablet.photo.sha256 for tablet in side.items} for side in (split.calibration, split.gate)
    )
    train, val = (
        {hashlib.sha256(path.read_bytes()).hexdigest() for path in (dataset / split).rglob("*.jpg")}
        for split in ("train", "val")
    )
    assert used < train and val < judged and not used & judged
    assert used | judged == train | val
    assert not any(tablet.drawn for tablet in split.gate.items)


def test_resaved_copies_stay_on_one_side(taught_model, tmp_path, reference_of):
    data = folder_of(tmp_path / "good", good_photos(6))
    for path in list(data.iterdir()):
        Image.open(path).save(path.with_suffix(".png"))
        shutil.copy(path, path.with_suffix(".jpeg"))
    with reference_of(taught_model, data) as reference:
        split = reference.calibration_split
    used, judged = (
        [tablet.name.rpartition(".")[0] for tablet in side.items if not tablet.drawn]
        for side in (split.calibration, split.gate)
    )
    assert len(used) + len(judged) == 12 and not set(used) & set(judged)


def test_good_photos_alone_get_drawn_defects(any_model, tmp_path, reference_of):
    with reference_of(any_model, folder_of(tmp_path / "photos", good_photos(10))) as reference:
        gate = reference.fp16_split.gate
        good, drawn = (
            gate.with_items(tablet for tablet in gate.items if tablet.drawn == side) for side in (False, True)
        )
        changed = (good.crops()[0] != drawn.crops()[0]).any(axis=2).mean()
    assert good.count("normal") and drawn.count("defective")
    assert all(tablet.defective and " with a drawn " in tablet.name for tablet in drawn.items)
    assert 0 < changed < 0.1


BAD_PHOTOS = {
    "blank": lambda seed: Image.new("RGB", (320, 240), (20 * seed,) * 3),
    "noise": lambda seed: Image.fromarray(
        np.random.default_rng(seed).integers(0, 256, (240, 320, 3), np.uint8)
    ),
    "scenery": lambda seed: draw_surface("wood", (320, 240), np.random.default_rng(seed)),
    "another product": lambda seed: (
        tablet_photo(PRODUCTS["capsule"], seed, size=(320, 240), length_px=130).image
    ),
    "one photo ten times": lambda seed: photo(0).image,
    "defects alone": lambda seed: photo(seed, "stain").image,
}


@pytest.mark.parametrize("kind", BAD_PHOTOS)
def test_bad_calibration_photos_are_refused(any_model, kind, tmp_path, reference_of):
    data = folder_of(tmp_path / "photos", map(BAD_PHOTOS[kind], range(10)))
    with reference_of(any_model, data) as reference, pytest.raises(GateError, match="photos"):
        _ = reference.calibration_split


def test_a_test_split_is_never_used(taught_model, tmp_path, reference_of):
    folder_of(tmp_path / "data" / "normal", good_photos(2))
    table = tmp_path / "data" / "labels.csv"
    table.write_text("path,label,split\nnormal/0.jpg,normal,test\nnormal/1.jpg,normal,test\n")
    with pytest.raises(DatasetError, match="only test photos"), reference_of(taught_model, table):
        pass


def test_a_copy_of_a_test_photo_is_not_used_either(tmp_path):
    train = folder_of(tmp_path / "train" / "normal", good_photos(3))
    shutil.copy(train / "0.jpg", folder_of(tmp_path / "test" / "normal", []))
    with open_for_calibration(tmp_path, DatasetOptions()) as samples:
        assert [sample.entry.parts[-1] for sample in samples] == ["1.jpg", "2.jpg"]


@pytest.mark.parametrize("resplit", [False, True], ids=["no split folders", "resplit"])
def test_the_test_part_that_training_set_aside_is_never_used(dataset, tmp_path, reference_of, resplit):
    data = dataset if resplit else tmp_path / "data"
    for path in () if resplit else dataset.rglob("*.jpg"):
        (data / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, data / path.parent.name / f"{path.parts[-3]}{path.name}")
    quick = {"weights": "none", "epochs": 1, "threads": 1, "device": "cpu", "fp32": True}
    pvedge.train(data, "timm:test_resnet", tmp_path / "model", seed=3, resplit=resplit, **quick)
    with open_dataset(data, DatasetOptions(seed=3, resplit=resplit)) as opened:
        outside_test_folder = {sample.name for sample in opened.samples if sample.split != "test"}
        test = {sample.name for sample in opened.for_training().test}
    with reference_of(tmp_path / "model", data) as reference:
        used = {tablet.name for tablet in reference.all_tablets.items}
    assert test & outside_test_folder and used == outside_test_folder - test


def test_photos_added_to_given_splits_after_training_are_used(trained_model, dataset, tmp_path, reference_of):
    data = shutil.copytree(dataset, tmp_path / "data")
    photo(999, "stain").image.save(new := data / "val" / "defective" / "new.jpg")
    with reference_of(trained_model, data) as reference:
        assert str(new) in {tablet.name for tablet in reference.all_tablets.items}


@pytest.mark.parametrize("folders", CLASS_LIKE)
def test_folders_that_may_be_classes_are_refused_as_training_refuses_them(folders, tmp_path):
    data = in_folders(tmp_path, folders)
    with pytest.raises(DatasetError, match=r"--normal|sort them into normal/") as for_training:
        open_dataset(data)
    with pytest.raises(DatasetError) as for_export, open_for_calibration(data, DatasetOptions()):
        pass
    assert str(for_export.value) == str(for_training.value)


@pytest.mark.parametrize("folders", ALL_GOOD)
def test_folders_that_name_no_class_are_good_photos(folders, tmp_path):
    with open_for_calibration(in_folders(tmp_path, folders), DatasetOptions()) as samples:
        assert [sample.defective for sample in samples] == [False] * len(folders.split(","))


def test_the_users_answer_labels_the_defects(tmp_path):
    options = DatasetOptions(normal=("negative",), defective=("positive",))
    with open_for_calibration(in_folders(tmp_path, "negative,positive"), options) as samples:
        assert [sample.defective for sample in samples] == [False, True]


def test_a_folder_named_as_defects_is_not_taken_as_good(dataset):
    with open_for_calibration(dataset / "val" / "defective", DatasetOptions()) as samples:
        assert [sample.defective for sample in samples] == [True] * 6

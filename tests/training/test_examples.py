from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pvedge.data import open_dataset
from pvedge.data.loader import Loader
from pvedge.errors import DatasetError
from pvedge.imaging import open_photo
from pvedge.imaging.store import crop_store
from pvedge.locating import Locator
from pvedge.locating.crops import find_rois
from pvedge.locating.options import PhotoOptions
from pvedge.model import Geometry
from pvedge.synthetic import PRODUCTS, draw_surface, tray_photo
from pvedge.teaching import detector
from pvedge.teaching.batch import whole_tablets
from pvedge.teaching.strays import ALONE, BESIDE, find_strays
from pvedge.training import train
from pvedge.training.examples import prepare
from pvedge.training.job import Reporter
from pvedge.training.labels import Labels
from tests import rig_photos as rig
from tests.training.photos import ARCH, QUICK, write_dataset


def prepared(data, view=None, bit_depth=None):
    """The prepared dataset, its training crops and its notes."""
    reporter = Reporter(log=None)
    with open_dataset(data) as dataset, crop_store(data, (96, 64)) as store:
        splits = dataset.for_training()
        result = prepare(
            splits,
            Labels.of(splits.train, with_kinds=True),
            store,
            Loader(replace(view or PhotoOptions(), bit_depth=bit_depth), threads=2),
            reporter,
        )
        return result, result.train.crops(range(len(result.train))), " ".join(reporter.notes)


def bare_surface(seed):
    return draw_surface("cloth", (320, 240), np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("view", "framing"),
    [
        (PhotoOptions(), "stretched"),
        (PhotoOptions(cropped=True), "upright"),
        (PhotoOptions(region=(20, 10, 300, 230)), "upright"),
    ],
)
def test_training_sees_the_crops_that_inspection_will(data, view, framing):
    result, crops, _ = prepared(data, view)
    assert result.geometry.framing == framing
    for sample, crop in zip(result.trained_on, crops, strict=True):
        photo = open_photo(sample.name)
        (roi,) = find_rois(photo, Locator(threads=1), view)
        assert np.array_equal(crop, roi.crop(photo, result.geometry))


def test_exif_orientation_is_honoured(tmp_path):
    data = write_dataset(tmp_path / "data", normal=(1, 1), defective=(1, 1))
    path = next(data.glob("train/defective/*"))
    _, upright, _ = prepared(data, PhotoOptions(cropped=True))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(path).rotate(90, expand=True).save(path, exif=exif, quality=98, subsampling=0)
    _, turned, _ = prepared(data, PhotoOptions(cropped=True))
    assert np.abs(upright.astype(int) - turned).max() < 8


def test_a_cameras_bit_depth_is_honoured(data):
    for path in data.glob("*/*/*.jpg"):
        Image.fromarray(np.asarray(Image.open(path).convert("L"), np.uint16) * 16).save(
            path.with_suffix(".png")
        )
        path.unlink()
    assert prepared(data, PhotoOptions(cropped=True), bit_depth=12)[1].max() > 150


def test_photos_that_give_no_sure_crop_are_named_and_left_out(tmp_path):
    data = write_dataset(tmp_path / "data", normal=(3, 1), defective=(2, 1))
    (data / "train/normal/torn.jpg").write_bytes(next(data.glob("val/normal/*")).read_bytes()[:900])
    bare_surface(1).save(data / "train/normal/empty.jpg")
    for seed, name in enumerate(("normal/all good.jpg", "defective/which.jpg")):
        tray_photo(PRODUCTS["round"], seed, 3, surface="cloth", size=(480, 360)).image.save(
            data / "train" / name
        )
    result, _, notes = prepared(data)
    assert result.train.targets.sum(0).tolist() == [3 + 3, 2]
    assert all(
        name in notes for name in ("torn.jpg", "empty.jpg", "which.jpg", "no tablet", "several tablets")
    )
    assert "all good.jpg" not in notes


def test_a_class_with_mostly_no_tablet_suggests_cropped(data):
    for seed, path in enumerate(data.glob("train/defective/*")):
        bare_surface(seed).save(path)
    with pytest.raises(DatasetError, match=r"2 of the 2 defective training photos .*no tablet.*--cropped"):
        prepared(data)


def test_a_resized_copy_of_a_validation_photo_is_not_trained_on(data):
    Image.open(next(data.glob("val/defective/*"))).resize((240, 180)).save(data / "train/defective/copy.png")
    result, _, notes = prepared(data)
    assert "copy.png" in notes
    assert not any(sample.name.endswith("copy.png") for sample in result.trained_on)


def test_an_unreadable_validation_defect_lowers_the_recall_and_is_no_escape(data, tmp_path):
    (data / "val/defective/torn.jpg").write_bytes(b"\xff\xd8\xff")
    (data / "train/normal/void.jpg").write_bytes(b"\xff\xd8")
    result = train(data, ARCH, tmp_path / "m", **QUICK)
    validation = result.training.validation
    assert (validation.tp + validation.fn, validation.defective_retakes) == (3, 1)
    assert validation.fn >= validation.escape.errors + 1
    rows = dict(result.training.rows())
    assert rows["validation retakes"].startswith("1 defective and")
    assert rows["trained on"].endswith("1 left out")
    assert "torn.jpg" in result.notes[-1]


def with_cap(pixels):
    image = Image.fromarray(pixels)
    ImageDraw.Draw(image).ellipse((330, 130, 390, 190), fill=(200, 200, 60))
    return np.asarray(image)


def green(seed):
    return rig.frame(seed, rig.tablet(seed, product=replace(rig.PRODUCT, colour=(120, 200, 120))))


@pytest.mark.parametrize(
    ("others", "reasons"),
    [
        (lambda: [with_cap(rig.frame(seed)) for seed in (20, 21, 22)], [BESIDE] * 3),
        (lambda: [with_cap(rig.empty_frame(20))], [ALONE]),
        (lambda: [green(20), green(21), green(22)], []),
        (lambda: [green(20), green(21), with_cap(green(22))], [BESIDE]),
    ],
    ids=["caps", "a cap alone", "two products", "two products and a cap"],
)
def test_a_foreign_object_is_a_stray_and_a_second_product_is_not(others, reasons):
    geometry = Geometry(width=96, height=64, framing="stretched", margin=0.22)
    tablets = whole_tablets(Loader(threads=1).crop([*rig.good_frames(6), *others()], geometry))
    strays = find_strays(tablets, rig=False)
    assert list(strays.values()) == reasons
    assert all(each.roi.box[0] > 300 for each in strays)


def test_a_foreign_object_is_named_and_enters_no_part_of_the_model(tmp_path, monkeypatch):
    rig.write_frames(tmp_path / "data/train/normal", [*rig.good_frames(4), with_cap(rig.frame(4))])
    rig.write_frames(tmp_path / "data/val/normal", [rig.frame(5), with_cap(rig.frame(6))])
    for seed, split in enumerate(("train", "val")):
        rig.write_frames(tmp_path / "data" / split / "defective", [green(seed + 10)])
    ranged = []
    monkeypatch.setattr(
        detector, "with_operating_range", lambda model, good, *_, **__: ranged.extend(good) or model
    )
    result = train(tmp_path / "data", ARCH, tmp_path / "m", **QUICK)
    assert any(BESIDE in note and "04.png" in note and "01.png" in note for note in result.notes)
    assert (result.model.manifest.detector.good_tablets, len(ranged)) == (5, 7)
    assert prepared(tmp_path / "data")[0].train.targets.sum(0).tolist() == [5, 1]

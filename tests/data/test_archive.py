import struct
import zipfile

import pytest

from pvedge._internal.parallel import ordered_map
from pvedge.data import open_dataset
from pvedge.errors import DatasetError, PhotoError
from tests.data.building import by_folder, inner, opened, photos, write_zip


def patch_directory(path, offset, layout, value):
    """Change one field of the last entry of the zip's directory."""
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, data.rindex(b"PK\x01\x02") + offset, value)
    path.write_bytes(data)
    return path


def test_ten_thousand_photos_are_split_and_read_in_place_from_many_threads(tmp_path):
    path = write_zip(tmp_path / "a.zip", photos("good", "bad", count=5000), zipfile.ZIP_STORED)
    with open_dataset(path) as dataset:
        val = dataset.for_training().val
        assert len(val) == 1500
        assert list(ordered_map(lambda each: each.read().decode(), val, 8)) == list(map(inner, val))
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(PhotoError, match="closed"):
        val[0].read()


@pytest.mark.parametrize("name", ["../a.jpg", "ok/../../a.jpg", "/ok/a.jpg", "..\\a.txt", "C:\\ok\\a.jpg"])
def test_a_name_that_escapes_is_refused(tmp_path, name):
    with pytest.raises(DatasetError, match="escapes"):
        opened(write_zip(tmp_path / "a.zip", [*photos("ok"), name]))


def test_backslashes_separate_folders(tmp_path):
    dataset = opened(write_zip(tmp_path / "a.zip", ["d\\", "d\\ok\\1.jpg", "./d/ng/1.jpg"]))
    assert by_folder(dataset) == {"d/ok": (None, "normal"), "d/ng": (None, "defective")}


@pytest.mark.parametrize(("stored", "label"), [("скол".encode(), "скол"), (b"\x82br\x82ch\x82s", "ébréchés")])
def test_names_are_read_without_the_utf8_flag(tmp_path, stored, label):
    path = write_zip(tmp_path / "a.zip", {"ok/1.jpg": "1", "ng/XXXXXXXX/1.jpg": "2"})
    path.write_bytes(path.read_bytes().replace(b"XXXXXXXX", stored))
    with open_dataset(path) as dataset:
        assert dataset.classes == ("normal", label)
        assert dataset.samples[0].read() == b"2"


def test_a_zip_that_would_inflate_past_the_limit_is_refused_from_its_directory(tmp_path):
    path = patch_directory(write_zip(tmp_path / "a.zip", photos("ok")), 24, "<I", 600 << 20)
    with pytest.raises(DatasetError, match="inflates past the limit of 512 MiB"):
        opened(path)


def test_a_member_that_understates_its_size_is_one_damaged_photo(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"ok/1.jpg": "1", "ok/2.jpg": bytes(1 << 22)})
    with open_dataset(patch_directory(path, 24, "<I", 100)) as dataset:
        assert dataset.samples[0].read() == b"1"
        with pytest.raises(PhotoError, match=r"2\.jpg"):
            dataset.samples[1].read()


@pytest.mark.parametrize(("offset", "value", "message"), [(8, 1, "password"), (10, 12, "Deflate")])
def test_a_zip_that_cannot_be_read_in_place_says_to_unpack_it(tmp_path, offset, value, message):
    with pytest.raises(DatasetError, match=f"{message}.*unpack"):
        opened(patch_directory(write_zip(tmp_path / "a.zip", photos("ok")), offset, "<H", value))


def test_a_repeated_name_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="twice"):
        opened(write_zip(tmp_path / "a.zip", [*photos("ok"), "ok\\000.jpg"]))


def test_bottomless_folders_are_refused(dataset_of):
    with pytest.raises(DatasetError, match="over 40 deep"):
        dataset_of([*photos("ok"), "a/" * 50 + "1.jpg"])


def test_a_csv_in_a_zip_reaches_nothing_outside_it(tmp_path):
    (tmp_path / "outside.jpg").write_bytes(b"1")
    files = {"in.jpg": "2", "labels.csv": f"path,label\n{tmp_path / 'outside.jpg'},ok\n"}
    with pytest.raises(DatasetError, match="cannot find"):
        opened(write_zip(tmp_path / "a.zip", files))


def test_a_line_break_in_a_name_does_not_break_the_message(tmp_path):
    with pytest.raises(DatasetError, match=r"\\rb\.csv names no photo"):
        opened(write_zip(tmp_path / "a.zip", ["1.jpg", "a\rb.csv"]))

"""Nothing in a folder that may be a photo is passed over."""

import os
from pathlib import Path

import pytest

from pvedge.errors import PvedgeError
from pvedge.imaging import find_photos, is_photo_name
from tests.imaging.pictures import encoded, noise

JPEG = encoded(noise(8, 8), "jpeg")
BINARY = bytes(range(256))
MAY_BE_PHOTOS = {
    "a.JPG": JPEG,
    "b.jfif": JPEG,
    "no-extension": JPEG,
    "odd.2027-01-02": JPEG,
    "misnamed.txt": JPEG,
    ".hidden.jpg": JPEG,
    ".hidden/c.jpg": JPEG,
    "партия/알약.jpg": JPEG,
    "empty.jpg": b"",
    "error-page.jpg": b"<html>404</html>",
    "raw.CR3": BINARY,
    "raw.raf": BINARY,
    "half.jpg.part": JPEG[:2],
    "unknown": BINARY,
}
STRAYS = {
    ".DS_Store": BINARY,
    "Thumbs.db": BINARY,
    "._a.JPG": BINARY,
    "__MACOSX/a.jpg": BINARY,
    "@eaDir/a.JPG/SYNOPHOTO_THUMB_S.jpg": JPEG,
    "a.THM": JPEG,
    "a.JPG.xmp": b"<x/>",
    "a.AAE": b"<plist/>",
    "a.MOV": b"\0\0\0\x14ftypqt  " + BINARY,
    "notes.txt": "BMI таблица".encode("utf-16"),
    "labels.csv": b"a,b",
    "README": b"words",
    ".gitkeep": b"",
}


def fill(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def test_a_folder_yields_all_that_may_be_a_photo_in_order(tmp_path):
    fill(tmp_path, MAY_BE_PHOTOS | STRAYS | {"Makefile": b"all:\n\ttrue\n"})
    assert find_photos([tmp_path]) == sorted(tmp_path / name for name in MAY_BE_PHOTOS)


def test_names_alone_tell_strays_from_the_rest():
    assert not any(map(is_photo_name, [*STRAYS, "folder/"]))
    assert all(map(is_photo_name, MAY_BE_PHOTOS.keys() - {"misnamed.txt"}))


def test_files_are_kept_as_given(tmp_path):
    fill(tmp_path, {"z.txt": b"words", "a.jpg": JPEG})
    assert find_photos([str(tmp_path / "z.txt"), tmp_path]) == [tmp_path / "z.txt", tmp_path / "a.jpg"]
    assert find_photos(str(tmp_path)) == [tmp_path / "a.jpg"]


def test_a_missing_path_and_a_folder_without_photos_are_errors(tmp_path):
    with pytest.raises(PvedgeError, match=r"cannot read .*missing\.jpg"):
        find_photos([tmp_path / "missing.jpg"])
    with pytest.raises(PvedgeError, match="holds no photo"):
        find_photos([fill(tmp_path, STRAYS)])


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_links_are_followed_once_and_loops_end(tmp_path):
    root = fill(tmp_path, {"root/sub/a.jpg": JPEG, "other/b.jpg": JPEG, "neighbour.jpg": JPEG}) / "root"
    links = {
        "alias": "sub",
        "sub/back": "..",
        "up": "..",
        "out": "../other",
        "gone.jpg": "nowhere",
        "self.jpg": "self.jpg",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    assert find_photos([root]) == [
        root / name for name in ("gone.jpg", "out/b.jpg", "pipe", "self.jpg", "sub/a.jpg")
    ]


def test_an_unreadable_subfolder_is_an_error(tmp_path, monkeypatch):
    fill(tmp_path, {"a.jpg": JPEG, "locked/b.jpg": JPEG})
    iterdir = Path.iterdir

    def denying(folder):  # File modes would not stop root, which runs the tests in a container.
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied", str(folder))
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", denying)
    with pytest.raises(PvedgeError, match=r"locked \(Permission denied\)"):
        find_photos([tmp_path])

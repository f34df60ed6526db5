"""Folders that may hold a class of defects are not learnt as good."""

import pytest

from pvedge import teach
from pvedge.data.selection import good_sources
from pvedge.errors import DatasetError
from pvedge.imaging import find_photos
from tests.data.unlabelled import ALL_GOOD, CLASS_LIKE, in_folders


@pytest.mark.parametrize("folders", CLASS_LIKE)
def test_folders_that_may_be_classes_are_refused(folders, tmp_path):
    with pytest.raises(DatasetError, match=r"cannot tell whether .* one named good"):
        teach(in_folders(tmp_path, folders), tmp_path / "model")


@pytest.mark.parametrize("folders", ALL_GOOD)
def test_folders_that_name_no_class_are_learnt(folders, tmp_path):
    photos = find_photos([in_folders(tmp_path, folders)])
    assert good_sources(photos, []) == list(photos)


def test_the_other_folder_may_be_given_as_defective(tmp_path):
    data = in_folders(tmp_path, "negative,positive")
    good = good_sources(find_photos([data]), find_photos([data / "positive"]))
    assert good == [data / "negative" / "a.png"]


def test_folders_that_are_given_one_by_one_are_good_unless_named_as_classes(tmp_path):
    cameras, classes = (
        in_folders(tmp_path / "a", "iphone,pixel"),
        in_folders(tmp_path / "b", "negative,positive"),
    )
    assert (
        good_sources(sorted(cameras.iterdir()), [])
        == good_sources(find_photos([cameras]), [])
        == find_photos([cameras])
    )
    with pytest.raises(DatasetError, match="cannot tell whether"):
        good_sources(sorted(classes.iterdir()), [])

"""A picture past the host program's MAX_IMAGE_PIXELS is read exactly as one within it."""

import sys

import numpy as np
import pytest
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging import open_photo, read_image
from pvedge.imaging.formats.nclx import icc_profile
from tests.imaging.pictures import FORMATS, encoded, exif, noise

PIXELS = 96 * 64


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", [10, PIXELS - 1, PIXELS, 2 * PIXELS - 1, 2 * PIXELS, None])
@pytest.mark.parametrize("kind", FORMATS)
def test_the_hosts_limit_changes_no_pixel(kind, limit, monkeypatch):
    data = encoded(noise(96, 64), kind, exif=exif(6), icc_profile=icc_profile(12, 13))
    expected = open_photo(data)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    photo = open_photo(data)
    assert np.array_equal(photo.pixels(), expected.pixels())
    assert np.array_equal(photo.overview((16, 24)), expected.overview((16, 24)))


def test_a_declared_depth_holds_past_the_limit(monkeypatch):
    data = encoded(np.full((8, 8), 4095, np.uint16), "tiff")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(data, bit_depth=12).min() == 255
    assert open_photo(data).filled_bits == 12
    with pytest.raises(PhotoError, match="does not fit in 10 bits"):
        read_image(data, bit_depth=10)


@pytest.mark.parametrize(("name", "value"), [("frozen", True), ("executable", ""), ("executable", "absent")])
def test_without_a_child_process_the_error_names_the_limit(name, value, monkeypatch):
    data = encoded(noise(96, 64), "tiff")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    monkeypatch.setattr(sys, name, value, raising=False)
    with pytest.raises(PhotoError, match=r"MAX_IMAGE_PIXELS.*raise that limit"):
        read_image(data)

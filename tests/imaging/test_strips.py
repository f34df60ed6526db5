from io import BytesIO

import numpy as np
import pytest
import simplejpeg
from PIL import Image

from pvedge import read_image
from pvedge._internal import parallel
from pvedge.errors import PhotoError
from pvedge.imaging.formats import jpeg
from pvedge.imaging.formats.jpeg import read_header


@pytest.fixture(autouse=True)
def five_cores_for_any_size(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 5)
    monkeypatch.setattr(jpeg, "_PIXELS_PER_CORE", 1)
    monkeypatch.setattr(jpeg, "_MIN_STRIPS_PER_CORE", 1)


def noise_jpeg(rng, size, **options):
    file = BytesIO()
    Image.fromarray(rng.integers(0, 256, (*size[::-1], 3), np.uint8)).save(file, "JPEG", **options)
    return file.getvalue()


def outcome(data):
    try:
        return read_image(data).tobytes()
    except PhotoError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(60))
def test_strips_give_the_very_pixels_of_a_whole_decode(seed):
    rng = np.random.default_rng(seed)
    restarts = {("restart_marker_rows", "restart_marker_blocks")[seed % 2]: int(rng.integers(1, 8))}
    size = int(rng.integers(1, 200)), int(rng.integers(113, 400))
    data = noise_jpeg(rng, size, subsampling=seed % 3, optimize=seed % 5 == 0, **restarts)
    pixels = jpeg.decode_in_strips(data + b"\xff\xd8 a motion photo's video \xff\xd0", read_header(data))
    assert np.array_equal(pixels[..., :3], simplejpeg.decode_jpeg(data))


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1, "progressive": True}])
def test_a_scan_that_cannot_be_cut_is_read_whole(options):
    data = noise_jpeg(np.random.default_rng(0), (64, 256), **options)
    assert jpeg.decode_in_strips(data, read_header(data)) is None
    assert np.array_equal(read_image(data), simplejpeg.decode_jpeg(data))


def test_damage_is_judged_alike_on_one_core_and_on_many():
    rng = np.random.default_rng(0)
    whole = noise_jpeg(rng, (48, 200), restart_marker_rows=1)
    refused = 0
    for _ in range(400):
        start = int(rng.integers(2, len(whole)))
        data = whole[:start] + rng.bytes(int(rng.integers(0, 3))) + whole[start + int(rng.integers(0, 40)) :]
        with parallel.core_limit(1):
            alone = outcome(data)
        assert outcome(data) == alone
        refused += isinstance(alone, str)
    assert refused > 200


def test_a_real_phone_photo_is_cut_into_strips(shared_data):
    data = next((shared_data / "photos").rglob("Issue_525.jpg")).read_bytes()
    pixels = jpeg.decode_in_strips(data, read_header(data))
    assert np.array_equal(pixels[..., :3], simplejpeg.decode_jpeg(data))

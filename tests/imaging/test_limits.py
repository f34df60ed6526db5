"""200 MP works in bounded memory; past the limits a file is refused from its header."""

import struct
import subprocess
import sys

import pytest
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging import MAX_FILE_BYTES, open_photo
from tests.imaging.pictures import HEIC, encoded, exif, noise, png

SIDE = 20_000


def overwritten(data, after, skip, value):
    at = data.index(after) + len(after) + skip
    return data[:at] + value + data[at + len(value) :]


def claiming_400_mp(kind):
    if kind == "png":
        return png(SIDE, SIDE, 8, 2, b"")
    if kind == "heic":
        return overwritten((HEIC / "p3.heic").read_bytes(), b"ispe", 4, struct.pack(">II", SIDE, SIDE))
    data = encoded(noise(16, 16), kind, exif=exif(1))
    if kind == "tiff":
        for tag in 256, 257:
            data = overwritten(data, struct.pack("<HHI", tag, 4, 1), 0, struct.pack("<I", SIDE))
        return data
    return overwritten(
        data,
        *{
            "jpeg": (b"\xff\xc0", 3, struct.pack(">HH", SIDE, SIDE)),
            "webp": (b"VP8X", 8, (SIDE - 1).to_bytes(3, "little") * 2),
            "bmp": (b"BM", 16, struct.pack("<ii", SIDE, SIDE)),
            "avif": (b"ispe", 4, struct.pack(">II", SIDE, SIDE)),
        }[kind],
    )


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "tiff", "bmp", "heic", "avif"])
def test_a_header_past_the_pixel_limit_is_refused(kind):
    with pytest.raises(PhotoError, match="20000 x 20000 pixels is past the limit"):
        open_photo(claiming_400_mp(kind))


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.write(encoded(noise(8, 8), "jpeg"))
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(PhotoError, match="past the limit"):
        open_photo(tmp_path / "huge.jpg")


USE_IT_ALL = """
import resource, sys
from pathlib import Path
from pvedge.imaging import Window, open_photo
def kib(name):
    return int(Path("/proc/self/status").read_text().split(name + ":")[1].split()[0])
idle = kib("VmRSS")
photo = open_photo(sys.argv[1])
child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
with_child = child + idle + Path(sys.argv[1]).stat().st_size // 1024
photo.overview((512, 384)), photo.squash((224, 224))
photo.sample(Window(photo.width / 2, photo.height / 2, photo.width, photo.height, 30), (224, 224))
assert photo.pixels().shape == (16320, 12240, 3)
print(max(kib("VmHWM"), with_child))
"""


def peak_bytes(path):
    return 1024 * int(subprocess.check_output([sys.executable, "-W", "error", "-c", USE_IT_ALL, path]))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("kind", "mode"),
    [("jpeg", "RGB"), ("progressive", "RGB"), ("png", "RGBA"), ("tiff", "RGB"), ("webp", "RGB")],
)
def test_200_mp_needs_under_3_gb(kind, mode, tmp_path):
    (tmp_path / "photo").write_bytes(encoded(Image.new(mode, (16320, 12240), "tan"), kind, exif=exif(6)))
    assert peak_bytes(tmp_path / "photo") < 3e9


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_phones_200_mp_heic_needs_under_3_gb(shared_data):
    assert peak_bytes(shared_data / "photos/pillow_heif/200MP.heic") < 3e9

import io
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import pvedge
from pvedge.imaging.formats.nclx import icc_profile
from pvedge.locating.options import PhotoOptions
from pvedge.station.pictures import PictureStore, picture_of
from pvedge.station.records import timestamp
from tests.station.rig import good, noisy, stained

HEIC = Path(__file__).parents[1] / "imaging" / "heic"
SECRET = b"Press room 3"
GPS, ORIENTATION, ARTIST = 0x8825, 0x0112, 0x013B
DISPLAY_P3 = icc_profile(12, 13)


def size_bytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def private_exif():
    exif = Image.Exif()
    exif[ORIENTATION], exif[ARTIST] = 6, SECRET.decode()
    exif.get_ifd(GPS).update({1: "N", 2: (48.0, 51.0, 30.0), 27: SECRET})
    return exif.tobytes()


def tagged(kind, mode="RGB", **options):
    """A phone's photo: on its side, in wide colour, with who took it and where."""
    file, image = io.BytesIO(), Image.open(io.BytesIO(stained())).convert(mode)
    image.save(file, kind, **{"exif": private_exif(), "icc_profile": DISPLAY_P3, "xmp": SECRET} | options)
    return file.getvalue()


def png_text(key, value):
    text = PngImagePlugin.PngInfo()
    text.add_text(key, value)
    return text


def comment_between_scans(data):
    at = data.rindex(b"\xff\xda")
    return data[:at] + b"\xff\xfe\0" + bytes([len(SECRET) + 2]) + SECRET + data[at:]


EXIF_AS_TEXT = f"\nexif\n{len(private_exif())}\n{private_exif().hex()}"
# Each with the mean error that its kept picture may have.
TAGGED = {
    "JPEG": (lambda: tagged("JPEG", comment=SECRET, restart_marker_rows=1), 0),
    "progressive JPEG": (lambda: comment_between_scans(tagged("JPEG", progressive=True)), 0),
    "CMYK JPEG": (lambda: tagged("JPEG", "CMYK"), 0),
    "motion photo": (lambda: tagged("JPEG") + tagged("JPEG") + SECRET, 0),
    "PNG": (lambda: tagged("PNG", pnginfo=png_text("Location", SECRET)) + SECRET, 0),
    "PNG of ImageMagick": (
        lambda: tagged("PNG", exif=b"", pnginfo=png_text("Raw profile type exif", EXIF_AS_TEXT)),
        0,
    ),
    "TIFF": (lambda: tagged("TIFF"), 0),
    "BMP": (lambda: tagged("BMP") + SECRET, 0),
    "WebP": (lambda: tagged("WEBP"), 2),
    "AVIF": (lambda: tagged("AVIF"), 2),
}


@pytest.mark.parametrize(("make", "error"), TAGGED.values(), ids=TAGGED)
def test_a_kept_picture_shows_what_was_judged_and_nothing_private(make, error):
    original = make()
    kept, secrets = picture_of(original, PhotoOptions()), (SECRET, SECRET.hex().encode())
    assert [any(each in data for each in secrets) for data in (original, kept)] == [True, False]
    assert GPS not in Image.open(io.BytesIO(kept)).getexif()
    assert np.abs(pvedge.read_image(kept) - pvedge.read_image(original).astype(int)).mean() <= error


@pytest.mark.parametrize("path", sorted(HEIC.glob("*.heic")), ids=lambda path: path.name)
def test_a_heic_is_kept_as_a_jpeg_with_no_metadata(path):
    assert picture_of(path.read_bytes(), PhotoOptions()) == picture_of(
        pvedge.Frame(pvedge.read_image(path)), PhotoOptions()
    )


@pytest.mark.filterwarnings("ignore:Tag data larger than file")
@pytest.mark.parametrize("make", [make for make, _ in TAGGED.values()], ids=TAGGED)
def test_nothing_private_is_kept_of_a_file_that_is_cut_short(make):
    original = make()
    for length in (*range(0, 1500, 37), len(original) // 2):
        assert SECRET not in (picture_of(original[:length], PhotoOptions()) or b"")


def test_a_station_keeps_its_pictures_bare_and_to_itself(open_station):
    station = open_station(expect=2)
    path = station.pictures / station.submit(tagged("JPEG")).result().picture
    assert (SECRET in path.read_bytes(), mode(path), mode(path.parent)) == (False, 0o600, 0o700)


@pytest.mark.parametrize(
    ("before", "other_file", "folder_after", "old_after", "new"),
    [
        (0o755, False, 0o700, 0o600, 0o600),
        (0o755, True, 0o755, 0o600, 0o600),
        (0o750, False, 0o750, 0o644, 0o640),
    ],
    ids=["open to all", "shared with other files", "given to a group"],
)
def test_pictures_that_anyone_could_read_are_closed_at_the_start(
    tmp_path, before, other_file, folder_after, old_after, new
):
    old = tmp_path / PictureStore(tmp_path, 10**6).save(b"old", "review", timestamp())
    old.chmod(0o644)
    tmp_path.chmod(before)
    if other_file:
        (tmp_path / "mine.txt").touch()
    name = PictureStore(tmp_path, 10**6).save(b"new", "review", timestamp())
    assert (mode(tmp_path), mode(old), mode(tmp_path / name)) == (folder_after, old_after, new)


def test_only_what_is_not_normal_is_kept(open_station):
    station, frame = open_station(), pvedge.read_image(stained(1))
    sources = (good(), stained(), pvedge.Frame(frame[..., ::-1], order="bgr"))
    normal, file, array = (station.submit(source).result() for source in sources)
    assert normal.picture is None
    assert (station.pictures / file.picture).read_bytes() == stained()
    assert np.abs(pvedge.read_image(station.pictures / array.picture) - frame.astype(int)).mean() < 2


def test_the_cap_holds_through_restarts_and_spares_other_files(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "mine.jpg").write_bytes(b"")
    for cap_bytes in (900_000, 400_000):
        pictures = PictureStore(tmp_path, cap_bytes)
        for _ in range(60):
            verdict = rng.choice(["defective", "review", "retake"])
            name = pictures.save(bytes(int(rng.integers(1, 90_000))), verdict, timestamp())
            assert (tmp_path / name).exists()
            assert size_bytes(tmp_path) <= cap_bytes
    assert pictures.save(bytes(400_001), "review", timestamp()) is None
    assert size_bytes(tmp_path) > 200_000
    assert (tmp_path / "mine.jpg").exists()


def test_an_empty_belt_does_not_flush_out_the_defects(tmp_path):
    pictures = PictureStore(tmp_path, 200_000)
    defect = pictures.save(bytes(20_000), "defective", timestamp())
    retakes = [pictures.save(bytes(20_000), "retake", timestamp()) for _ in range(50)]
    assert {path.name for path in tmp_path.iterdir()} == {defect, *retakes[-9:]}


def test_a_picture_that_cannot_be_written_costs_no_answer(open_station):
    station = open_station()
    station.pictures.write_text("in the way")
    records = [station.submit(noisy(stained(), seed)).result() for seed in range(3)]
    station.close()
    assert {(each.verdict, each.picture) for each in records} == {("defective", None)}
    assert [each.kind for each in station.events] == ["started", "warning", "stopped"]


def test_with_no_room_nothing_is_kept(open_station):
    station = open_station(keep_mb=0)
    assert station.submit(stained()).result().picture is None
    assert not station.pictures.exists()

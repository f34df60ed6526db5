"""A file of several pictures is refused. One with thumbnails, previews or maps beside its picture is read."""

import struct
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageSequence
from PIL.TiffImagePlugin import AppendingTiffWriter

from pvedge.errors import PhotoError
from pvedge.imaging import open_photo, read_image
from pvedge.imaging.formats import count_pages
from pvedge.imaging.sources import each_source
from tests.imaging.pictures import HEIC, difference, encoded

CONTAINERS = ["TIFF", "PNG", "WEBP", "AVIF", "MPO"]
LEVELS = 200, 120, 40
GAIN_MAP_XMP = b'<rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"/>'


def page(level=LEVELS[0], size=(64, 48), mode="RGB"):
    return Image.new("RGB", size, (level,) * 3).convert(mode)


def joined(name, first, *others, **options):
    file = BytesIO()
    first.save(file, name, save_all=True, append_images=others, **options)
    return file.getvalue()


def three_pages(name, **options):
    return joined(name, *map(page, LEVELS), **options)


def tiff(*pages):
    """From pairs of an image and its NewSubfileType."""
    file = BytesIO()
    with AppendingTiffWriter(file) as writer:
        for image, flags in pages:
            image.save(writer, "TIFF", tiffinfo={254: flags})
            writer.newFrame()
    return file.getvalue()


def mpo(*others, kind=0, xmp=None):
    for other in others:
        other.encoderinfo = {"xmp": xmp}
    data = bytearray(joined("MPO", page(), *others))
    primary = data.index(struct.pack("<I", 0x030000), data.index(b"MPF\0") + 50)
    for place in range(1, len(others) + 1):
        struct.pack_into("<I", data, primary + 16 * place, kind)
    return bytes(data)


def every_way(data, path):
    path.write_bytes(data)
    with Image.open(path) as closed:
        closed.load()
    loaded = Image.open(BytesIO(data))
    loaded.load()
    sources = [path, data, Image.open(BytesIO(data)), loaded, closed]
    return [*sources, *each_source([*sources, Image.open(BytesIO(data))])]


@pytest.mark.parametrize("name", CONTAINERS)
def test_several_pages_are_refused_however_they_are_given(name, tmp_path):
    for source in every_way(three_pages(name), tmp_path / "pages"):
        with pytest.raises(PhotoError, match=r"has 3 pages.*save each as a file"):
            open_photo(source)


SEVERAL = {
    "BigTIFF": lambda: three_pages("TIFF", big_tiff=True),
    "TIFF of crops": lambda: joined("TIFF", page(), page(size=(60, 45)), page(size=(20, 24))),
    "TIFF with thumbnails between": lambda: tiff(*[(page(), 2), (page(size=(9, 9)), 1)] * 3),
    "APNG of a still and two frames": lambda: three_pages("PNG", default_image=True),
    "multi-angle MPO": lambda: mpo(page(), page(), kind=0x020003),
    "panorama MPO": lambda: mpo(page(), page(), kind=0x020001),
    "MPO of three viewpoints": lambda: mpo(page(), page(), kind=0x020002),
    "Motion JPEG": lambda: b"".join(encoded(page(level), "jpeg") for level in LEVELS),
}


@pytest.mark.parametrize("kind", SEVERAL)
def test_other_layouts_of_several_pages_are_refused(kind):
    with pytest.raises(PhotoError, match="has 3 pages"):
        open_photo(SEVERAL[kind]())


def test_a_long_stack_is_not_counted_to_its_end():
    with pytest.raises(PhotoError, match="1,000 or more pages"):
        open_photo(encoded(page(size=(8, 8)), "jpeg") * 1500)


@pytest.mark.parametrize("name", ["TIFF", "PNG", "WEBP", "AVIF"])
def test_a_file_that_lost_its_later_pages_is_not_taken_for_one(name):
    data = three_pages(name)
    for length in range(len(data) // 3, len(data), len(data) // 20):
        with pytest.raises(PhotoError):
            open_photo(data[:length])


ONE = {
    "pyramid TIFF": lambda: tiff((page(), 0), (page(0, (48, 36)), 1), (page(0, (9, 9)), 1)),
    "unlabelled pyramid TIFF": lambda: joined("TIFF", page(), page(0, (32, 24)), page(0, (11, 8))),
    "TIFF with a mask": lambda: tiff((page(), 0), (page(0, mode="1"), 4)),
    "MPO with a labelled preview": lambda: mpo(page(0, (64, 36)), kind=0x010002),
    "MPO with an unlabelled preview": lambda: mpo(page(0, (16, 12))),
    "MPO with a depth map": lambda: mpo(page(0, mode="L")),
    "MPO with a full-size gain map": lambda: mpo(page(0), xmp=GAIN_MAP_XMP),
    "stereo MPO": lambda: mpo(page(0), kind=0x020002),
    "JPEG with an index left by an editor": lambda: b"".join(mpo(page(0)).partition(b"\xff\xd9")[:2]),
    "JPEG with an appended preview": lambda: encoded(page(), "jpeg") + encoded(page(0, (16, 12)), "jpeg"),
    "portrait JPEG with its original": lambda: (
        encoded(page(), "jpeg", xmp=b"http://ns.google.com/photos/dd/1.0/") + encoded(page(0), "jpeg")
    ),
}


@pytest.mark.parametrize("kind", ONE)
def test_a_picture_with_companions_is_read(kind, tmp_path):
    for source in every_way(ONE[kind](), tmp_path / "photo"):
        assert difference(read_image(source), np.asarray(page())) <= 2


@pytest.mark.parametrize("name", CONTAINERS)
def test_pages_are_read_one_by_one_through_image_sequence(name):
    image = Image.open(BytesIO(three_pages(name)))
    in_a_loop = [read_image(each.copy()) for each in ImageSequence.Iterator(image)]
    in_a_batch = list(map(read_image, list(each_source(ImageSequence.Iterator(image)))))
    for pages in in_a_loop, in_a_batch:
        assert difference([each[0, 0, 0] for each in pages], LEVELS) <= 3


def box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", len(body) + 8, kind) + body


def heif(kinds, *, hidden=(), references=(), groups=()):
    """A container without pixels, whose items are numbered from 1."""
    entries = (
        box(b"infe", struct.pack(">B2x?H2x4sx", 2, item in hidden, item, kind))
        for item, kind in enumerate(kinds.encode().split(), 1)
    )
    links = (box(kind, struct.pack(f">{2 + len(to)}H", item, len(to), *to)) for kind, item, *to in references)
    sets = (box(kind, struct.pack(f">8x{1 + len(of)}I", len(of), *of)) for kind, *of in groups)
    parts = box(b"iinf", bytes(6), *entries), box(b"iref", bytes(4), *links), box(b"grpl", *sets)
    return box(b"ftyp", b"heic", bytes(4)) + box(b"meta", bytes(4), *parts)


@pytest.mark.parametrize(
    ("data", "pages"),
    [
        (heif("hvc1 Exif mime"), 1),
        (heif("hvc1 hvc1", hidden=[2]), 1),
        (
            heif(
                "grid hvc1 hvc1 jpeg hvc1", references=[(b"dimg", 1, 2, 3), (b"thmb", 4, 1), (b"auxl", 5, 1)]
            ),
            1,
        ),
        (heif("av01 av01 tmap", references=[(b"dimg", 3, 1, 2)], groups=[(b"altr", 3, 1)]), 1),
        (heif("hvc1 jpeg", groups=[(b"altr", 1, 2)]), 1),
        (heif("hvc1 hvc1 hvc1", groups=[(b"ster", 2, 3)]), 1),
        (heif("av01 av01 av01"), 3),
        (heif("hvc1 hvc1", groups=[(b"brst", 1, 2)]), 2),
        (heif("grid grid hvc1 hvc1", references=[(b"dimg", 1, 3), (b"dimg", 2, 4)]), 2),
        (heif("hvc1 hvc1 hvc1 hvc1", groups=[(b"ster", 1, 2), (b"ster", 3, 4)]), 2),
    ],
    ids=range(10),
)
def test_only_a_heifs_own_pictures_count(data, pages):
    assert count_pages(data) == pages


def test_a_heic_collection_is_refused_and_thumbnails_are_not():
    with pytest.raises(PhotoError, match="has 3 pages"):
        open_photo(HEIC / "collection.heif")
    assert read_image(HEIC / "thumbnails.heic").shape == (64, 96, 3)


def test_an_avif_sequences_alpha_is_not_counted():
    frames = [Image.new("RGBA", (64, 48), (level,) * 4) for level in LEVELS]
    assert count_pages(joined("AVIF", *frames)) == 3


def test_a_webp_animation_of_one_frame_is_read():
    data = three_pages("WEBP")
    data = data[: data.index(b"ANMF", data.index(b"ANMF") + 4)]
    photo = read_image(b"RIFF" + struct.pack("<I", len(data) - 8) + data[8:])
    assert difference(photo[0, 0, 0], LEVELS[0]) <= 3

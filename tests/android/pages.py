"""Files of one picture and of several for the JVM tests, and what Python makes of them."""

import json

from PIL import Image

import pvedge
from pvedge.errors import PhotoError
from pvedge.imaging.formats import count_pages, format_of
from tests.android.files import write_all
from tests.imaging import test_pages
from tests.imaging.pictures import HEIC, encoded
from tests.imaging.test_pages import CONTAINERS, LEVELS, ONE, SEVERAL, box, joined, page, three_pages


def write_pages(folder):
    """Every layout of Python's own tests, but for TIFF, which Android does not read."""
    files = {name: data for name, data in _layouts().items() if format_of(data) != "tiff"}
    cases = [
        {"file": path.name, "type": f"image/{format_of(data)}", "pages": count_pages(data)}
        | {"refusal": _refusal(data)}
        for path, data in zip(write_all(folder, files), files.values(), strict=True)
    ]
    (folder / "pages.json").write_text(json.dumps(cases))


def _layouts():
    (containers,) = test_pages.test_only_a_heifs_own_pictures_count.pytestmark
    still, tiled = encoded(page(), "jpeg"), (HEIC / "tiled.heic").read_bytes()
    return {
        **{name: make() for name, make in (SEVERAL | ONE).items()},
        **{f"three {name}": three_pages(name) for name in CONTAINERS},
        **{f"one {name}": joined(name, page()) for name in CONTAINERS},
        **{f"HEIF {number}": data for number, (data, _) in enumerate(containers.args[1])},
        **{path.name: path.read_bytes() for path in HEIC.glob("*.hei?")},
        **{
            f"JPEG and one of {width} x {height}": still + encoded(page(size=(width, height)), "jpeg")
            for width, height in ((32, 24), (33, 25), (32, 25), (32, 26))
        },
        "JPEG and a broken one": still + still[:30],
        "long stack": encoded(page(size=(8, 8)), "jpeg") * 1500,
        "AVIF with alpha": joined("AVIF", *(Image.new("RGBA", (64, 48), (level,) * 4) for level in LEVELS)),
        "HEIC motion photo": tiled + box(b"mpvd", three_pages("AVIF")),
        "HEIC with a trailer": tiled + b"\xff\xff\xff\xffa phone's own data",
    }


def _refusal(data):
    try:
        pvedge.read_image(data)
    except PhotoError as error:
        return str(error)
    return ""

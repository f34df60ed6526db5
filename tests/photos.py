"""Drawn photos of the product that the shared models know."""

import io
from dataclasses import replace

from pvedge.synthetic import PRODUCTS, tablet_photo, tray_photo

PRODUCT = PRODUCTS["oval"]
LENGTH_PX = 130


def photo(seed, defect=None, **options):
    """One tablet. Its defects are so plain that a tiny network learns a stain in seconds."""
    defaults = {"severity": 2.5 if defect == "stain" else 1, "size": (320, 240), "length_px": LENGTH_PX}
    return tablet_photo(PRODUCT, seed, defect=defect, **defaults | options)


def other_product(seed, **change):
    return tablet_photo(replace(PRODUCT, **change), seed, size=(320, 240), length_px=LENGTH_PX).image


def jpeg(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def tray(seed, count, defects=None, **options):
    defaults = {"surface": "cloth", "size": (1200, 900), "length_px": LENGTH_PX}
    return tray_photo(PRODUCT, seed, count, defects=defects, **defaults | options)


def write_dataset(root):
    seeds = iter(range(10_000, 20_000))
    for split, count in (("train", 12), ("val", 6), ("test", 6)):
        for label, defect in (("normal", None), ("defective", "stain")):
            (root / split / label).mkdir(parents=True)
            for number in range(count):
                photo(next(seeds), defect).image.save(root / split / label / f"{number:02}.jpg", quality=92)
    return root

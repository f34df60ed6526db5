"""Write the HEIC files beside this script: `python -m tests.imaging.heic.make`.

They are kept in the repository because the only encoder, in pillow-heif, is GPL: install it apart.
"""

import pillow_heif
from PIL import Image

from tests.imaging.pictures import HEIC, ORIENTATIONS, P3, SRGB, exif, noise, patches, stored


def save(name, pixels, **options):
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        HEIC / f"{name}.heic", quality=90, chroma=444, **options
    )


if __name__ == "__main__":
    for orientation in ORIENTATIONS:
        save(f"orientation-{orientation}", stored(patches(SRGB), orientation), exif=exif(orientation))
    save(
        "p3",
        patches(P3),
        color_primaries=12,
        transfer_characteristics=13,
        matrix_coefficients=6,
        full_range_flag=1,
    )
    save("alpha", patches([(0, 0, 0, alpha) for alpha in range(0, 256, 51)]))
    save("tiled", noise(16, 16).repeat(8, axis=0).repeat(8, axis=1), tile_size=64)
    black = pillow_heif.from_pillow(Image.new("RGB", (96, 64)))[0]
    first = pillow_heif.from_pillow(Image.fromarray(patches(SRGB)))
    first.save(HEIC / "collection.heif", append_images=[black, black])
    with_thumbnails = Image.fromarray(patches(SRGB))
    with_thumbnails.info["thumbnails"] = [64, 32]
    pillow_heif.from_pillow(with_thumbnails).save(HEIC / "thumbnails.heic")

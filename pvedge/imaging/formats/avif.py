"""AVIF. Pillow reports the container's rotation and mirroring as an EXIF orientation."""

import pi_heif
from PIL.AvifImagePlugin import AvifImageFile

from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.exif import orientation_in
from pvedge.imaging.formats.heif import check_items
from pvedge.imaging.formats.heif import count_pages as count_pages
from pvedge.imaging.formats.isolation import check_host_limit
from pvedge.imaging.formats.nclx import profile_in
from pvedge.imaging.formats.pillow import opened
from pvedge.imaging.raster import Raster


def decode(data: bytes) -> Raster:
    check_items(data)
    image = opened(AvifImageFile, data)
    check_host_limit(data, 2 * image.width * image.height)  # Pillow gives AVIF half of the limit.
    if "icc_profile" not in image.info:
        # Pillow does not report colour codes. libheif reads them, although it cannot decode AV1 here.
        image.info["icc_profile"] = profile_in(pi_heif.open_heif(data).info)
    image.load()
    return flattened(image, orientation_in(image.info))

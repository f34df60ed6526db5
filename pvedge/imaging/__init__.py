"""Photos: finding them, reading them as upright sRGB, and taking small pictures out of them."""

from pvedge.imaging.finding import find_photos, is_photo_name
from pvedge.imaging.geometry import Box, Pixels, Size, Window
from pvedge.imaging.limits import MAX_FILE_BYTES, MAX_PIXELS
from pvedge.imaging.photo import Photo
from pvedge.imaging.reading import Frame, Source, open_photo, read_image

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_PIXELS",
    "Box",
    "Frame",
    "Photo",
    "Pixels",
    "Size",
    "Source",
    "Window",
    "find_photos",
    "is_photo_name",
    "open_photo",
    "read_image",
]

"""How large a photo may be. Each limit is checked before any pixel is allocated."""

from pvedge.errors import PhotoError

MAX_PIXELS = 270_000_000  # The largest phone sensors have 200 million.
MAX_SIDE_PX = 65_535
MAX_FILE_BYTES = 1_500_000_000  # 200 MP of uncompressed 16-bit RGB is 1.2 GB.


def check_dimensions(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise PhotoError(f"the picture is empty ({width} x {height} pixels): take the photo again")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise PhotoError(
            f"{width} x {height} pixels is past the limit of {MAX_PIXELS // 10**6} MP "
            f"and {MAX_SIDE_PX} a side: use a lower resolution"
        )


def check_file_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise PhotoError(f"the file is past the limit of {MAX_FILE_BYTES / 1e9} GB: save it as JPEG or PNG")

"""Finding the photos in folders. Doubtful files are listed too, so that they get a retake."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.errors import PvedgeError
from pvedge.imaging import formats

# Files and folders that systems and tools make for themselves. Some hold thumbnails of the real photos.
_SYSTEM_NAME = re.compile(
    r"\._.*|\.ds_store|(eh)?thumbs\.db|icon\r|.*\.thm|\.[0-9a-f]+\.partial|__macosx|\.appledouble|@eadir"
    r"|\.thumbnails|\.git|\.svn|\.ipynb_checkpoints|__pycache__|\.trash(es|-\d+)?|\.spotlight-v100|\.fseventsd"
    r"|\.temporaryitems|\$recycle\.bin|system volume information|lost\+found|.*\.annotated\.jpg",
    re.IGNORECASE,
)
_OTHER_KIND_NAME = re.compile(
    r"readme|licen[cs]e|notice|\.git\w+|\.keep|\.nomedia|\.directory|\.localized|.*:zone\.identifier|.*\.("
    r"txt|md|rst|csv|tsv|jsonl?|xml|ya?ml|toml|ini|cfg|log|html?|pdf|rtf|docx?|xlsx?|pptx?|od[tsp]"
    r"|xmp|aae|pp3|dop|md5|sha\d*|lnk|url|db|db-(wal|shm|journal)|sqlite3?|cache|lock"
    r"|mov|mp4|m4v|avi|mkv|3gp|wav|mp3|m4a|zip|tar|t?gz|bz2|xz|7z|rar"
    r"|py|pyc|ipynb|sh|bat|pvedge|onnx|pth?|safetensors|engine)",
    re.IGNORECASE,
)
_PICTURE_NAME = re.compile(
    r".*\.(jpe?g|jpe|jfif|mpo|hei[cf]|hif|avif|png|webp|tiff?|bmp|gif|jxl|jp2|p[bgpn]m|raw|dng)",
    re.IGNORECASE,
)
# A replacement character at the very end is allowed: the excerpt may end inside a character.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a]|\ufffd.", re.DOTALL)


def is_photo_name(name: str) -> bool:
    """False for a name, or a path with `/`, that is known to be something else; true for all the rest."""
    parts = name.split("/")
    return bool(parts[-1]) and not (
        any(map(_SYSTEM_NAME.fullmatch, parts)) or _OTHER_KIND_NAME.fullmatch(parts[-1])
    )


def find_photos(paths: Iterable[StrPath]) -> list[Path]:
    """List the photos in folders and their subfolders.

    Args:
        paths: Files, which are listed as they are, and folders.

    Returns:
        The paths in the order given, with each folder's photos sorted.

    Raises:
        PvedgeError: A path is missing or unreadable, or a folder holds no photo.

    Example:
        >>> photos = find_photos(["lot7", "IMG_0042.heic"])
    """
    photos: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        try:
            path.stat()
            found = sorted(_walk(path)) if path.is_dir() else [path]
        except OSError as error:
            raise PvedgeError(
                f"cannot read {error.filename} ({error.strerror}): check the path and its permissions"
            ) from error
        if not found:
            raise PvedgeError(f"{path} holds no photo: give a folder of {formats.NAMES} files")
        photos += found
    return photos


def _walk(root: Path) -> Iterator[Path]:
    """Links are followed, and each folder is entered once, by its own name if it has one below `root`."""
    seen: set[Path] = set()
    folders, links = [root], list[Path]()
    while folders or links:
        folder = (folders or links).pop()
        real = folder.resolve()
        # A link back to a parent of the root would bring in all of the root's neighbours.
        if real in seen or real in root.resolve().parents:
            continue
        seen.add(real)
        for path in sorted(folder.iterdir(), reverse=True):
            if _SYSTEM_NAME.fullmatch(path.name):
                continue
            if path.is_dir():
                (links if path.is_symlink() else folders).append(path)
            elif _may_be_photo(path):
                yield path


def _may_be_photo(path: Path) -> bool:
    if _PICTURE_NAME.fullmatch(path.name):
        return True
    head = _head(path)
    if formats.format_of(head):
        return True
    is_text = bool(head) and not _NOT_TEXT.search(head.decode(errors="replace"))
    return is_photo_name(path.name) and not is_text


def _head(path: Path) -> bytes:
    """Empty for what cannot be read, which is then judged by its name."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(512)
    except OSError:
        pass
    return b""

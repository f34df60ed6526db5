"""Writing a batch's pictures into a folder."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from PIL import Image

from pvedge._internal.files import atomic_write, check_writable, shared_depth
from pvedge._internal.parallel import ordered_map
from pvedge.results.annotation.marks import annotate
from pvedge.results.result import Result, Screening

R = TypeVar("R", Result, Screening)


def picture_stems(photos: Sequence[Path], folder: Path) -> list[Path]:
    """A place in `folder` for each photo. Subfolders and extensions are kept, so that no two collide."""
    check_writable(folder / "picture")
    places = [photo.parent.resolve() / photo.name for photo in photos]
    shared = max(shared_depth([place.parent for place in places]), 1)
    return [folder.joinpath(*place.parts[shared:]) for place in places]


def save_picture(picture: Image.Image, path: Path) -> None:
    """Write a JPEG or a PNG, by the path's suffix."""
    with atomic_write(path) as file:
        picture.save(file, "PNG" if path.suffix == ".png" else "JPEG", quality=90, compress_level=1)


def saving_pictures(
    results: Iterable[R],
    photos: Sequence[Path],
    folder: Path,
    *,
    bit_depth: int | None = None,
    threads: int | None = None,
) -> Iterator[R]:
    """Pass `results` on, each once its annotated picture is in `folder`."""

    def save(job: tuple[R, Path, Path]) -> R:
        result, photo, stem = job
        save_picture(annotate(photo, result, bit_depth=bit_depth), Path(f"{stem}.annotated.jpg"))
        return result

    return ordered_map(save, zip(results, photos, picture_stems(photos, folder), strict=True), threads)

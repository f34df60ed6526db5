"""Paths, and writing files so that a failure leaves nothing half-written."""

import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pvedge.errors import PvedgeError

StrPath = str | os.PathLike[str]


def shared_depth(folders: Sequence[Path]) -> int:
    """How many leading parts all of `folders` have in common."""
    levels = list(zip(*(folder.parts for folder in folders), strict=False))
    return next((depth for depth, names in enumerate(levels) if len(set(names)) > 1), len(levels))


def check_writable(path: StrPath) -> None:
    """Refuse an impossible output path now, so that long work is not lost at its end."""
    target = _resolved(path)
    if target.is_dir():
        raise PvedgeError(f"{path} is a folder: give a file name")
    if Path(path).exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PvedgeError(f"{path} is read-only, or is a device or a pipe: choose another name")
    folder = next(parent for parent in target.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PvedgeError(f"cannot write {path}: {folder} is not a writable folder; choose another place")


def check_output(output: StrPath, *inputs: StrPath | None) -> None:
    """As `check_writable`, and refuse to overwrite one of the job's own inputs."""
    check_writable(output)
    if any(_resolved(each) == _resolved(output) for each in inputs if each):
        raise PvedgeError(f"{output} is an input too, and would be overwritten: choose another name")


def check_model_output(output: StrPath) -> None:
    """As `check_writable`, and refuse a file that is no model: `-o photos/*.jpg` must not cost a photo."""
    check_writable(output)
    path = Path(output)
    if path.exists() and path.stat().st_size and not (path.suffix == ".pvedge" or zipfile.is_zipfile(path)):
        raise PvedgeError(f"{output} is not a model, and would be overwritten: choose another name")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that appears at `path` whole, or not at all. Missing folders are made."""
    check_writable(path)
    target = _resolved(path)
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise PvedgeError(f"cannot write {path}: {error.strerror or error}; choose another place") from error
    finally:
        partial.unlink(missing_ok=True)


def check_outside(output: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse a folder for new photos where the next run on `inputs` would take them for its own."""
    for each in inputs:
        if _resolved(output).is_relative_to(_resolved(each)):
            raise PvedgeError(f"{output} would add to the photos in {each}: choose a folder outside it")


def _resolved(path: StrPath) -> Path:
    """The file that a link stands for: renaming onto the link would leave that file as it was."""
    return Path(os.path.realpath(path))

"""Which photos teaching and calibration may use: no test photos, and no defects taken as good."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pvedge._internal.files import StrPath, shared_depth
from pvedge.data.dataset import open_dataset
from pvedge.data.files import Listing, list_folder
from pvedge.data.layout import unknown_classes
from pvedge.data.loader import file_sha256
from pvedge.data.names import Vocabulary, split_named
from pvedge.data.samples import NORMAL, DatasetOptions, Sample, Split, first_few
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging import Source
from pvedge.imaging.sources import Sources, each_source
from pvedge.model import SeenImage

_CLASS_NAME = re.compile(r"pos(itives?)?|neg(atives?)?|true|false|yes|no|[01]|(class|label).*", re.IGNORECASE)


def good_sources(sources: Sources, defective: Sequence[Source]) -> list[Source]:
    """The photos, less those given as `defective` too, as when their folder lies in the good one."""
    bad = {os.path.realpath(each) for each in defective if isinstance(each, str | os.PathLike)}
    good = [
        each
        for each in each_source(sources)
        if not (isinstance(each, str | os.PathLike) and os.path.realpath(each) in bad)
    ]
    given = sources if isinstance(sources, list | tuple) else [sources]
    _refuse_labelled_defects(
        good, {Path(each).absolute() for each in given if isinstance(each, str | os.PathLike)}
    )
    return good


@contextmanager
def open_for_calibration(data: StrPath, options: DatasetOptions) -> Iterator[Sequence[Sample]]:
    """A dataset without its test split, which is only for measuring; or a plain folder.

    A plain folder's photos are good ones, unless its own name says otherwise.
    """
    top, vocabulary = Path(data).resolve().name, Vocabulary(options)
    if Path(data).is_dir() and _is_plain(listing := list_folder(Path(data)), top, vocabulary):
        samples = [
            Sample(entry, (vocabulary.label(top) or NORMAL,), _split(entry.parts)) for entry in listing.photos
        ]
        yield _non_empty([sample for sample in samples if sample.split != "test"], data)
        return
    with open_dataset(data, options) as dataset:
        yield _non_empty(dataset.without_test(), data)


def set_aside_by_training(samples: Sequence[Sample], seen: Sequence[SeenImage]) -> set[str]:
    """The names of the test photos, if `train` made the splits itself.

    They are the photos that the model has no record of. Splitting again would give another test set once
    a photo has been added or renamed.
    """
    if not any(image.role == "validated" for image in seen):
        return set()
    known = {image.sha256: image.role for image in reversed(seen)}
    roles = {}
    for sample in samples:
        with suppress(PhotoError):  # It is reported when it is decoded.
            roles[sample] = known.get(file_sha256(sample.read()))
    placed = {(sample.split, role) for sample, role in roles.items()}
    # No split folders; or `--resplit`, which trains on photos of val.
    if placed >= {(None, "trained"), (None, "validated")} or ("val", "trained") in placed:
        return {sample.name for sample, role in roles.items() if role is None}
    return set()


def _refuse_labelled_defects(sources: Sequence[Source], given: Collection[Path]) -> None:
    """Given the top of a dataset, a model would learn its defects as good.

    The `given` paths are trusted to be good, unless they look like classes that a shell's `*` expanded to.
    """
    folders = sorted(
        {Path(each).absolute().parent for each in sources if isinstance(each, str | os.PathLike)}
    )
    shared = shared_depth(folders)
    vocabulary = Vocabulary(DatasetOptions())
    for folder in folders:
        if any(
            vocabulary.label(name) not in (None, NORMAL) for name in (folder.name, *folder.parts[shared:])
        ):
            raise DatasetError(
                f"{folder} is named as holding defects: teach from good photos, give these as --defective"
            )
    unknown = unknown_classes([folder.parts[max(0, shared - 1) :] for folder in folders], vocabulary)
    below = {
        name
        for folder in folders
        for top in folder.parents
        if top in given
        for name in folder.relative_to(top).parts
    }
    if unknown := [name for name in unknown if name in below or _CLASS_NAME.fullmatch(name)]:
        raise DatasetError(
            f"cannot tell whether {first_few(map(repr, unknown))} holds good tablets or defects: "
            "teach from the good folder alone, or move the good folders into one named good"
        )


def _is_plain(listing: Listing, top: str, vocabulary: Vocabulary) -> bool:
    """Whether nothing suggests that the folder holds several classes."""
    folders = {photo.parts[:-1] for photo in listing.photos}
    return not (
        listing.tables
        or any(vocabulary.label(name) for folder in folders for name in folder)
        or (vocabulary.label(top) != NORMAL and unknown_classes(folders, vocabulary))
    )


def _split(parts: Sequence[str]) -> Split | None:
    return next(filter(None, map(split_named, parts[:-1])), None)


def _non_empty(kept: Sequence[Sample], data: StrPath) -> Sequence[Sample]:
    if not kept:
        raise DatasetError(
            f"{data} has only test photos, which are kept for measuring: give train or val too"
        )
    return kept

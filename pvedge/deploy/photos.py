"""From `--data` to tablets, by the path that inspection takes from a file's bytes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.backends import Backend
from pvedge.data import NORMAL, DatasetOptions, Sample, Split, open_dataset
from pvedge.data.entries import Listing, list_folder
from pvedge.data.layout import unknown_classes
from pvedge.data.names import Vocabulary, split_named
from pvedge.data.samples import some
from pvedge.deploy.cases import Case, Cases, score_crop
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging import open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.locating import Locator
from pvedge.locating.crops import NO_TABLET, View, find_rois
from pvedge.model import SeenImage


@dataclass(frozen=True, eq=False)
class Reading:
    """A photo's tablets that get a verdict from their score, or why it has none."""

    sample: Sample
    cases: tuple[Case, ...] = ()
    fault: str = ""

    @property
    def photo(self) -> SeenImage:
        photo = self.cases[0].photo
        assert photo is not None
        return photo


@contextmanager
def open_photos(data: StrPath, options: DatasetOptions) -> Iterator[Sequence[Sample]]:
    """A dataset without its test split, which is only for measuring; or a plain folder.

    A plain folder's photos are good ones, unless its own name says otherwise.
    """
    top, vocabulary = Path(data).resolve().name, Vocabulary(options)
    if Path(data).is_dir() and _is_plain(listing := list_folder(Path(data)), top, vocabulary):
        samples = [
            Sample(entry, (vocabulary.label(top) or NORMAL,), _split(entry.parts)) for entry in listing.photos
        ]
        yield _some_left([sample for sample in samples if sample.split != "test"], data)
        return
    with open_dataset(data, options) as dataset:
        yield _some_left(dataset.without_test(), data)


def set_aside_by_training(samples: Sequence[Sample], seen: Sequence[SeenImage]) -> set[str]:
    """The names of the test part, if `train` dealt these photos into splits itself.

    It is told by the photos that the model records. Dealing again would give another part once a photo
    has been added or renamed.
    """
    if not any(image.role == "validated" for image in seen):
        return set()
    known = {image.sha256: image.role for image in reversed(seen)}
    roles = {}
    for sample in samples:
        with suppress(PhotoError):  # It is reported when it is decoded.
            roles[sample] = known.get(hashlib.sha256(sample.read()).hexdigest())
    placed = {(sample.split, role) for sample, role in roles.items()}
    # No split folders; or `--resplit`, which trains on photos of val.
    if placed >= {(None, "trained"), (None, "validated")} or ("val", "trained") in placed:
        return {sample.name for sample, role in roles.items() if role is None}
    return set()


@dataclass(frozen=True, eq=False)
class Reader:
    """Crops each tablet into the store of `cases`, and scores it with the validated model."""

    view: View
    bit_depth: int | None
    locator: Locator
    reference: Backend
    cases: Cases

    def read(self, sample: Sample) -> Reading:
        try:
            data = sample.read()
            photo = open_photo(data, bit_depth=self.bit_depth)
            rois = find_rois(photo, self.locator, self.view)
        except PhotoError as error:
            return Reading(sample, fault=str(error))
        sha256, manifest, found = hashlib.sha256(data).hexdigest(), self.cases.manifest, []
        seen = SeenImage(
            sha256=sha256, fingerprint=fingerprint(photo), role="calibrated", labels=sample.labels
        )
        # A retake is one at any precision. Counting it would only water down the share of changed verdicts.
        reasons = [each.retake_reason(manifest.limits) for each in rois]
        for place, (roi, reason) in enumerate(zip(rois, reasons, strict=True), 1):
            if reason is None:
                crop = roi.crop(photo, manifest.geometry)
                name = sample.name + (f" (tablet {place})" if len(rois) > 1 else "")
                number, score = self.cases.store.add(crop), score_crop(self.reference, crop)
                found.append(Case(name, number, score, seen, roi, sample.defective))
        return Reading(sample, tuple(found), "" if found else next(filter(None, reasons), NO_TABLET))


def faults(readings: Sequence[Reading]) -> Iterator[str]:
    """The photos that gave no tablet, by reason."""
    names = defaultdict(list)
    for reading in readings:
        if reading.fault:
            names[reading.fault].append(reading.sample.name)
    for fault, listed in names.items():
        yield f"{some(listed)} ({fault})"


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


def _some_left(kept: Sequence[Sample], data: StrPath) -> Sequence[Sample]:
    if not kept:
        raise DatasetError(
            f"{data} has only test photos, which are kept for measuring: give train or val too"
        )
    return kept

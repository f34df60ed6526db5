"""From `--data` to tablets, by the path that inspection takes from a file's bytes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pvedge.backends import Backend
from pvedge.calibration.cases import Case, Cases, score_crop
from pvedge.datasets import NORMAL, DatasetOptions, Sample, Split, open_dataset
from pvedge.datasets.entries import Listing, list_folder
from pvedge.datasets.names import Vocabulary, split_named
from pvedge.datasets.samples import some
from pvedge.errors import DatasetError, PhotoError
from pvedge.files import StrPath
from pvedge.imaging import open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.locating import Locator
from pvedge.locating.crops import NO_TABLET, View, sight
from pvedge.modelfile import SeenImage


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
def open_photos(data: StrPath, options: DatasetOptions) -> Iterator[list[Sample]]:
    """A dataset without its test split, which is only for measuring; or a plain folder, as good photos."""
    if Path(data).is_dir() and _is_plain(listing := list_folder(Path(data)), Vocabulary(options)):
        samples = [Sample(entry, (NORMAL,), _split(entry.parts)) for entry in listing.photos]
        yield _without_test(samples, data)
        return
    with open_dataset(data, options) as dataset:
        yield _without_test(dataset.samples, data)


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
            sightings = sight(photo, self.locator, self.view)
        except PhotoError as error:
            return Reading(sample, fault=str(error))
        sha256, manifest, found = hashlib.sha256(data).hexdigest(), self.cases.manifest, []
        seen = SeenImage(
            sha256=sha256, fingerprint=fingerprint(photo), role="calibrated", labels=sample.labels
        )
        # A retake is one at any precision. Counting it would only water down the share of changed verdicts.
        reasons = [each.retake_reason(manifest.limits) for each in sightings]
        for place, (sighting, reason) in enumerate(zip(sightings, reasons, strict=True), 1):
            if reason is None:
                crop = sighting.crop(photo, manifest.geometry)
                name = sample.name + (f" (tablet {place})" if len(sightings) > 1 else "")
                number, score = self.cases.store.add(crop), score_crop(self.reference, crop)
                found.append(Case(name, number, score, seen, sighting, sample.defective))
        return Reading(sample, tuple(found), "" if found else next(filter(None, reasons), NO_TABLET))


def faults(readings: Sequence[Reading]) -> Iterator[str]:
    """The photos that gave no tablet, by reason."""
    names = defaultdict(list)
    for reading in readings:
        if reading.fault:
            names[reading.fault].append(reading.sample.name)
    for fault, listed in names.items():
        yield f"{some(listed)} ({fault})"


def _is_plain(listing: Listing, vocabulary: Vocabulary) -> bool:
    folders = {name for photo in listing.photos for name in photo.parts[:-1]}
    return not listing.tables and not any(map(vocabulary.label, folders))


def _split(parts: Sequence[str]) -> Split | None:
    return next(filter(None, map(split_named, parts[:-1])), None)


def _without_test(samples: Sequence[Sample], data: StrPath) -> list[Sample]:
    kept = [sample for sample in samples if sample.split != "test"]
    if not kept:
        raise DatasetError(
            f"{data} has only test photos, which are kept for measuring: give train or val too"
        )
    return kept

"""From labelled photos to the crops that a network learns from, by the path that inspection takes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.data import Sample, Splits, separate_copies
from pvedge.data.samples import some
from pvedge.errors import DatasetError, PhotoError
from pvedge.evaluation.observing import Setup
from pvedge.imaging import Pixels, Size, open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.imaging.store import CropStore
from pvedge.locating import Locator
from pvedge.locating.appearance import Appearance, appearance
from pvedge.locating.crops import NO_TABLET, Roi, View, find_rois, upright_geometry
from pvedge.model import Geometry, Limits, SeenImage
from pvedge.training.labels import Labels
from pvedge.training.reporter import Reporter

MARGIN = 0.22  # With less, turning the crop by 12 degrees cuts the corners off a 3:1 tablet.
SEVERAL = "several tablets, and nothing says which is the defective one: photograph it alone"
_NAMED_AT_MOST = 20


@dataclass(frozen=True, eq=False)
class Examples:
    """The crops of one split: their numbers in `store`, and a row of targets for each."""

    store: CropStore
    numbers: NDArray[np.intp]
    targets: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def defective(self) -> NDArray[np.bool_]:
        return ~self.targets[:, 0]

    def crops(self, indices: Iterable[int]) -> Pixels:
        return np.stack([self.store[int(self.numbers[index])] for index in indices])


@dataclass(frozen=True, eq=False)
class Prepared:
    """A dataset, decoded."""

    train: Examples
    val: Examples
    splits: Splits
    """Without copies, but with the photos that gave no crop."""
    trained_on: tuple[Sample, ...]
    geometry: Geometry
    seen: tuple[SeenImage, ...]
    good_appearances: tuple[Appearance | None, ...]


@dataclass(frozen=True, eq=False)
class _Reading:
    sha256: str = ""
    fingerprint: bytes = b""
    rois: tuple[Roi, ...] = ()
    numbers: tuple[int, ...] = ()
    fault: str | None = None


def prepare(
    splits: Splits,
    labels: Labels,
    store: CropStore,
    setup: Setup,
    reporter: Reporter,
    framing: Geometry | None = None,
) -> Prepared:
    """Decode each photo once. Test photos are only fingerprinted, to keep their copies out of training.

    `framing` is a teacher's, which can only score crops that are framed as its own were.
    """
    inherited = framing and msgspec.structs.replace(framing, width=store.size[0], height=store.size[1])
    view = setup.view
    geometry = inherited or _geometry(store.size, view, ())
    locator = Locator(threads=1)  # The photos are spread over the cores instead.
    samples = (*splits.train, *splits.val, *splits.test)
    done = ordered_map(lambda sample: _read(sample, locator, setup, geometry, store), samples, setup.threads)
    tracked = track(done, "Reading photos", len(samples), show=setup.progress)
    readings = {sample.name: reading for sample, reading in zip(samples, tracked, strict=True)}

    splits = separate_copies(
        splits, {name: each.fingerprint for name, each in readings.items() if each.sha256}
    )
    train, val = ([(sample, readings[sample.name]) for sample in part] for part in (splits.train, splits.val))
    _check_enough(train, "training", view)
    _check_enough(val, "validation", view)
    reporter.note((*splits.notes, *_faults(train, "training"), *_faults(val, "choosing the epoch")))
    return Prepared(
        train=_examples(train, labels, store),
        val=_examples(val, labels, store),
        splits=splits,
        trained_on=tuple(sample for sample, reading in train if reading.numbers),
        geometry=inherited
        or _geometry(store.size, view, (each for _, reading in train for each in reading.rois)),
        seen=tuple(_seen(train, val)),
        good_appearances=tuple(_good_appearances((*train, *val), store)),
    )


Part = Sequence[tuple[Sample, _Reading]]


def _geometry(size: Size, view: View, examples: Iterable[Roi]) -> Geometry:
    if view == View():
        return Geometry(width=size[0], height=size[1], framing="stretched", margin=MARGIN)
    return upright_geometry(*size, examples)


def _read(sample: Sample, locator: Locator, setup: Setup, geometry: Geometry, store: CropStore) -> _Reading:
    reading = _Reading()
    try:
        data = sample.read()
        photo = open_photo(data, bit_depth=setup.bit_depth)
        reading = _Reading(hashlib.sha256(data).hexdigest(), fingerprint(photo))
        if sample.split == "test":
            return reading
        rois = _teachable(find_rois(photo, locator, setup.view), sample.defective)
        numbers = tuple(store.add(each.crop(photo, geometry)) for each in rois)
    except PhotoError as error:
        return replace(reading, fault=str(error))
    return replace(reading, rois=tuple(rois), numbers=numbers)


def _teachable(rois: list[Roi], defective: bool) -> list[Roi]:
    """The tablets that the photo's label surely describes; a PhotoError if there are none."""
    if any(each.declared for each in rois):
        return rois
    limits = Limits()
    sure = [each for each in rois if each.detection and each.detection.confidence >= limits.min_confidence]
    if defective and len(sure) > 1:
        sure = [each for each in sure if each.is_fragment(limits)]
        if not sure:
            raise PhotoError(SEVERAL)
    usable = [each for each in sure if not each.retake_reason(limits)]
    if not usable:
        raise PhotoError(str(sure[0].retake_reason(limits)) if sure else NO_TABLET)
    return usable


def _check_enough(part: Part, name: str, view: View) -> None:
    for defective, word in ((False, "normal"), (True, "defective")):
        photos = [(sample, reading) for sample, reading in part if sample.defective == defective]
        lost = [(sample, reading) for sample, reading in photos if reading.fault]
        if 2 * len(lost) <= len(photos):
            continue
        sample, reading = lost[0]
        cure = "replace them"
        if reading.sha256 and view == View():
            cure += ", or give --cropped if each photo is one tablet already (--region for a fixed rig)"
        raise DatasetError(
            f"{len(lost)} of the {len(photos)} {word} {name} photos cannot be used, "
            f"such as {sample.name} ({reading.fault}): {cure}"
        )


def _faults(part: Part, what: str) -> Iterator[str]:
    by_fault = defaultdict(list)
    for sample, reading in part:
        if reading.fault:
            by_fault[reading.fault].append(sample.name)
    for fault, names in by_fault.items():
        yield f"Left out of {what} ({fault}): {some(names, _NAMED_AT_MOST)}."


def _examples(part: Part, labels: Labels, store: CropStore) -> Examples:
    numbers = np.array([number for _, reading in part for number in reading.numbers])
    return Examples(store, numbers, labels.targets([sample for sample, each in part for _ in each.numbers]))


def _good_appearances(part: Part, store: CropStore) -> Iterator[Appearance | None]:
    for sample, reading in part:
        if not sample.defective:
            for roi, number in zip(reading.rois, reading.numbers, strict=True):
                yield appearance(roi, store[number], Limits())


def _seen(train: Part, val: Part) -> Iterator[SeenImage]:
    for part in (train, val):
        for sample, reading in part:
            if reading.sha256:
                yield SeenImage(
                    sha256=reading.sha256,
                    fingerprint=reading.fingerprint,
                    role="trained" if part is train else "validated",
                    labels=sample.labels,
                )

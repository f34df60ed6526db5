"""From labelled photos to the crops that a network learns from, by the path that inspection takes."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from pvedge.data import Sample, Splits, separate_copies
from pvedge.data.loader import LoadedPhoto, Loader, names_by_reason
from pvedge.data.samples import first_few
from pvedge.errors import DatasetError, Problem
from pvedge.imaging import Pixels, Size
from pvedge.imaging.store import CropStore
from pvedge.locating.appearance import Appearance, appearance
from pvedge.locating.crops import NO_TABLET, Roi, upright_geometry
from pvedge.locating.options import PhotoOptions
from pvedge.locating.rig import RigLocator
from pvedge.model import Geometry, Limits, SeenImage
from pvedge.model.manifest import Role
from pvedge.teaching.strays import find_strays
from pvedge.training.job import Reporter
from pvedge.training.labels import Labels

MARGIN = 0.22  # With less, turning the crop by 12 degrees cuts the corners off a 3:1 tablet.
SEVERAL = "several tablets, and nothing says which is the defective one: photograph it alone"
_ONLY_STRAYS = "nothing in it is like the other normal tablets"
_NAMED_AT_MOST = 20


@dataclass(frozen=True, eq=False)
class CropDataset:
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
class PreparedData:
    """A dataset, decoded."""

    train: CropDataset
    val: CropDataset
    splits: Splits
    """Without copies, but with the photos that gave no crop."""
    trained_on: tuple[Sample, ...]
    geometry: Geometry
    seen: tuple[SeenImage, ...]
    good_appearances: tuple[Appearance | None, ...]
    strays: frozenset[str]
    """The names of the stray objects in normal photos, which are not trained on."""


def prepare(
    splits: Splits,
    labels: Labels,
    store: CropStore,
    loader: Loader,
    reporter: Reporter,
    framing: Geometry | None = None,
) -> PreparedData:
    """Decode each photo once. Test photos are only fingerprinted, to keep their copies out of training.

    `framing` is a teacher's, which can only score crops that are framed as its own were.
    """
    inherited = framing and msgspec.structs.replace(framing, width=store.size[0], height=store.size[1])
    geometry = inherited or _geometry(store.size, loader.options, ())
    samples = (*splits.train, *splits.val)
    photos = {
        sample.name: _labelled_tablets(photo, sample.defective)
        for sample, photo in zip(samples, loader.crop(samples, geometry, store=store), strict=True)
    }
    everything = (*photos.values(), *loader.map(lambda photo, _: photo, splits.test))
    splits = separate_copies(splits, {each.name: each.fingerprint for each in everything if each.sha256})
    train, val = ([(sample, photos[sample.name]) for sample in part] for part in (splits.train, splits.val))
    strays = _strays([*train, *val], loader)
    train, val = ([(sample, _without(photo, strays)) for sample, photo in part] for part in (train, val))
    _check_enough(train, "training", loader.options)
    _check_enough(val, "validation", loader.options)
    reporter.note((*splits.notes, *_left_out(train, "training"), *_left_out(val, "choosing the epoch")))
    reporter.note(
        [
            f"Not learnt as normal ({reason}): {first_few(names, _NAMED_AT_MOST)}."
            for reason, names in names_by_reason(strays.items()).items()
        ]
    )
    return PreparedData(
        train=_examples(train, labels, store),
        val=_examples(val, labels, store),
        splits=splits,
        trained_on=tuple(sample for sample, photo in train if photo.tablets),
        geometry=inherited
        or _geometry(store.size, loader.options, (each.roi for _, photo in train for each in photo.tablets)),
        seen=(*_seen(train, "trained"), *_seen(val, "validated")),
        good_appearances=tuple(
            appearance(each.roi, each.crop, Limits())
            for sample, photo in (*train, *val)
            for each in photo.tablets
            if not sample.defective
        ),
        strays=frozenset(strays),
    )


Part = Sequence[tuple[Sample, LoadedPhoto]]


def _geometry(size: Size, options: PhotoOptions, examples: Iterable[Roi]) -> Geometry:
    if options.locates:
        return Geometry(width=size[0], height=size[1], framing="stretched", margin=MARGIN)
    return upright_geometry(*size, examples)


def _labelled_tablets(photo: LoadedPhoto, defective: bool) -> LoadedPhoto:
    """`photo` with only the tablets that its label surely describes, or with a problem if there are none."""
    if photo.problem or any(each.roi.declared for each in photo.tablets):
        return photo
    limits = Limits()
    sure = [
        each
        for each in photo.tablets
        if each.roi.detection and each.roi.detection.confidence >= limits.min_confidence
    ]
    if defective and len(sure) > 1 and not (sure := [each for each in sure if each.fragment]):
        return replace(photo, tablets=(), problem=Problem("count", SEVERAL))
    if usable := tuple(each for each in sure if not each.retake_reason):
        return replace(photo, tablets=usable)
    return replace(
        photo, tablets=(), problem=sure[0].roi.problem(limits) if sure else Problem("no_tablet", NO_TABLET)
    )


def _strays(part: Part, loader: Loader) -> dict[str, str]:
    """The reason for each stray object, by name. A box that the user declared is never a stray."""
    good = [
        each
        for sample, photo in part
        for each in photo.tablets
        if not (sample.defective or each.roi.declared)
    ]
    strays = find_strays(good, rig=isinstance(loader.locator, RigLocator))
    return {each.name: reason for each, reason in strays.items()}


def _without(photo: LoadedPhoto, strays: Container[str]) -> LoadedPhoto:
    tablets = tuple(each for each in photo.tablets if each.name not in strays)
    if photo.tablets and not tablets:
        return replace(photo, tablets=(), problem=Problem("no_tablet", _ONLY_STRAYS))
    return replace(photo, tablets=tablets)


def _check_enough(part: Part, name: str, options: PhotoOptions) -> None:
    for defective, word in ((False, "normal"), (True, "defective")):
        photos = [photo for sample, photo in part if sample.defective == defective]
        lost = [(photo, photo.problem.reason) for photo in photos if photo.problem]
        if 2 * len(lost) <= len(photos):
            continue
        example, reason = lost[0]
        cure = "replace them"
        if example.sha256 and options.locates:
            cure += ", or give --cropped if each photo is one tablet already (--rig for a fixed camera)"
        raise DatasetError(
            f"{len(lost)} of the {len(photos)} {word} {name} photos cannot be used, "
            f"such as {example.name} ({reason}): {cure}"
        )


def _left_out(part: Part, what: str) -> Iterator[str]:
    unusable = ((photo.name, photo.problem.reason) for _, photo in part if photo.problem)
    for reason, names in names_by_reason(unusable).items():
        yield f"Left out of {what} ({reason}): {first_few(names, _NAMED_AT_MOST)}."


def _examples(part: Part, labels: Labels, store: CropStore) -> CropDataset:
    numbers = np.array([each.crop_index for _, photo in part for each in photo.tablets])
    return CropDataset(
        store, numbers, labels.targets([sample for sample, photo in part for _ in photo.tablets])
    )


def _seen(part: Part, role: Role) -> Iterator[SeenImage]:
    return (photo.seen_as(role, sample.labels) for sample, photo in part if photo.sha256)

"""The reference for the gate: the source model's scores on the user's tablets, and their splits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge._internal.parallel import ordered_map
from pvedge._internal.spacing import evenly
from pvedge.backends import Backend, open_backend
from pvedge.data import DatasetOptions
from pvedge.data.loader import Loader
from pvedge.data.selection import open_for_calibration, set_aside_by_training
from pvedge.data.splitting import linked_groups
from pvedge.deploy.photos import ScoredPhoto, check_suitable, describe_unusable
from pvedge.deploy.tablets import CalibrationSplit, ScoredTablet, TabletSet, drawn_defects, score_crop
from pvedge.errors import GateError
from pvedge.imaging import Pixels
from pvedge.imaging.fingerprint import find_copies
from pvedge.imaging.store import crop_store
from pvedge.locating.options import PhotoOptions
from pvedge.locating.rig import locator_of
from pvedge.model import Model

MAX_CALIBRATION_TABLETS = 96
_MAX_DRAWN_FOR_CALIBRATION = 48
_MAX_DRAWN_FOR_THE_GATE = 100


@dataclass(frozen=True)
class DeployOptions:
    """The options that `export_model` and `optimize_model` share."""

    data: StrPath | None
    photo_options: PhotoOptions = field(default_factory=PhotoOptions)
    dataset_options: DatasetOptions = field(default_factory=DatasetOptions)
    threads: int | None = None
    progress: bool = False
    log: Callable[[str], object] | None = None

    def note(self, text: str) -> None:
        if self.log:
            self.log(text)


@dataclass(frozen=True, eq=False)
class ReferenceModel:
    """The validated source model, with its scores on the user's tablets. Variants are compared with it."""

    model: Model
    options: DeployOptions
    _backend: Backend
    _photos: Sequence[ScoredPhoto]
    _tablets: TabletSet

    @cached_property
    def all_tablets(self) -> TabletSet:
        """Every tablet of the photos or, without photos, the model's stored self-test crops."""
        tablets = self._tablets
        if not tablets:
            tablets = tablets.with_items(
                ScoredTablet(f"stored crop {place}", tablets.store.add(crop), score_crop(self._backend, crop))
                for place, crop in enumerate(self.model.self_test.crops, 1)
            )
        return tablets

    @property
    def same_precision_split(self) -> CalibrationSplit:
        """For a variant that keeps the precision: no calibration, and every tablet goes to the gate."""
        return CalibrationSplit(self.all_tablets.with_items(()), self.all_tablets)

    def typical_crops(self, count: int) -> Pixels:
        """Up to `count` crops, evenly spaced from the lowest score to the highest."""
        by_score = sorted(self.all_tablets.items, key=lambda tablet: tablet.score)
        return self.all_tablets.with_items(evenly(by_score, count)).crops()

    @cached_property
    def fp16_split(self) -> CalibrationSplit:
        """For FP16, which needs no calibration: every tablet goes to the gate."""
        check_suitable(self.model, self._photos, self._tablets)
        return CalibrationSplit(self._tablets.with_items(()), self._with_both_verdicts(self._tablets))

    @cached_property
    def calibration_split(self) -> CalibrationSplit:
        """For INT8 and BF16: up to half of the tablets calibrate, and the rest go to the gate."""
        check_suitable(self.model, self._photos, self._tablets)
        chosen = self._calibration_tablets()
        gate = self._with_both_verdicts(
            self._tablets.with_items(tablet for tablet in self._tablets.items if tablet not in chosen)
        )
        real = self._tablets.with_items(tablet for tablet in self._tablets.items if tablet in chosen)
        # Ranges from good tablets alone would clip the activations that a defect causes.
        drawn = drawn_defects(real, self._backend, _MAX_DRAWN_FOR_CALIBRATION)
        return CalibrationSplit(real.with_items((*real.items, *drawn)), gate)

    def _with_both_verdicts(self, tablets: TabletSet) -> TabletSet:
        """Add synthetic defects if no tablet scores as defective. Raise if a verdict is still missing."""
        if not tablets.count("defective"):
            tablets = tablets.with_items(
                (*tablets.items, *drawn_defects(tablets, self._backend, _MAX_DRAWN_FOR_THE_GATE))
            )
        if not tablets.count("normal"):
            raise GateError(
                "reduced precision needs tablets on both sides of the threshold, and the model calls none of "
                "those left for the gate normal: add good photos, or improve the model"
            )
        if not tablets.count("defective"):
            raise GateError(
                "reduced precision needs tablets on both sides of the threshold, and the model calls none "
                "defective, even with defects drawn on: add photos of defects, in a folder named defective"
            )
        return tablets

    def _calibration_tablets(self) -> set[ScoredTablet]:
        """Half of each class, training photos first. Copies and views of one tablet stay together."""
        photos = [photo for photo in self._photos if photo.tablets]
        fingerprints = [photo.loaded.fingerprint for photo in photos]
        keys = [
            [*copies, *filter(None, [photo.sample.tablet])]
            for photo, copies in zip(photos, find_copies(fingerprints, fingerprints), strict=True)
        ]
        groups = [[photos[index] for index in group] for group in linked_groups(keys)]
        groups.sort(key=lambda group: (group[0].sample.split == "val", group[0].loaded.sha256))
        chosen: set[ScoredTablet] = set()
        for defective in (True, False):
            same_class = [
                [tablet for each in group for tablet in each.tablets]
                for group in groups
                if _has_defect(group) == defective
            ]
            most = MAX_CALIBRATION_TABLETS // 3 if defective else MAX_CALIBRATION_TABLETS
            goal = min(len(chosen) + sum(map(len, same_class)) // 2, most)
            for members in same_class[:-1]:
                if len(chosen) < goal:
                    chosen.update(members)
        if not chosen:
            raise GateError(
                "INT8 and BF16 are checked on photos that did not calibrate them, and these are all copies, "
                "or of one tablet: add photos of other tablets"
            )
        return chosen


def _has_defect(group: Sequence[ScoredPhoto]) -> bool:
    return any(photo.sample.defective for photo in group)


@contextmanager
def open_reference(model: Model, options: DeployOptions, beside: Path) -> Iterator[ReferenceModel]:
    """Load and score the photos once. The crops are kept in a temporary file on the disk of `beside`."""
    geometry = model.manifest.geometry
    with ExitStack() as stack:
        backend = stack.enter_context(closing(open_backend(model, "onnxruntime", threads=1)))
        tablets = TabletSet(
            model.manifest, stack.enter_context(crop_store(beside, (geometry.width, geometry.height)))
        )
        photos = _load_photos(model, options, backend, tablets) if options.data is not None else []
        tablets = tablets.with_items(tablet for photo in photos for tablet in photo.tablets)
        yield ReferenceModel(model, options, backend, photos, tablets)


def _load_photos(
    model: Model, options: DeployOptions, backend: Backend, tablets: TabletSet
) -> list[ScoredPhoto]:
    assert options.data is not None
    locator, manifest = locator_of(model, threads=1), model.manifest  # The photos are spread over the cores.
    loader = Loader(options.photo_options, options.threads, options.progress, locator, manifest.limits)
    with open_for_calibration(options.data, options.dataset_options) as samples:
        if test_names := set_aside_by_training(samples, model.manifest.seen):
            options.note(f"Left out, as the test part that training set aside: {len(test_names):,} photos.")
            samples = [sample for sample in samples if sample.name not in test_names]
        loaded = list(loader.crop(samples, manifest.geometry, store=tablets.store))
    pairs = zip(samples, loaded, strict=True)
    photos = list(ordered_map(lambda pair: ScoredPhoto.of(*pair, backend), pairs, options.threads))
    for names in describe_unusable(photos):
        options.note(f"Left out: {names}.")
    # Identical files count once.
    return list({each.loaded.sha256 if each.tablets else each: each for each in photos}.values())

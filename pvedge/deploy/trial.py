"""Gathering the tablets for an export, and dividing them between calibration and the gate."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge._internal.parallel import ordered_map
from pvedge.backends import Backend, open_backend
from pvedge.data import DatasetOptions
from pvedge.data.loader import Loader
from pvedge.data.selection import open_for_calibration, set_aside_by_training
from pvedge.data.splitting import linked_groups
from pvedge.deploy.cases import Case, Cases, score_crop, spread
from pvedge.deploy.drawn import drawn_defects
from pvedge.deploy.photos import ScoredPhoto, unusable
from pvedge.deploy.suitability import check_suitable
from pvedge.errors import GateError
from pvedge.imaging import Pixels
from pvedge.imaging.fingerprint import find_copies
from pvedge.imaging.store import crop_store
from pvedge.locating import Locator
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model

MOST_CALIBRATION_TABLETS = 96
_MOST_DRAWN_FOR_CALIBRATION = 48
_MOST_DRAWN_FOR_THE_GATE = 100


@dataclass(frozen=True)
class Setup:
    """Where the photos are, how to read them, and whom to tell."""

    data: StrPath | None
    photo_options: PhotoOptions = field(default_factory=PhotoOptions)
    dataset_options: DatasetOptions = field(default_factory=DatasetOptions)
    threads: int | None = None
    progress: bool = False
    log: Callable[[str], object] | None = None

    def say(self, text: str) -> None:
        if self.log:
            self.log(text)


@dataclass(frozen=True, eq=False)
class Sides:
    """The tablets that a variant may learn from, and those that only judge it."""

    calibration: Cases
    gate: Cases


@dataclass(frozen=True, eq=False)
class Trial:
    """A validated model, and its verdicts on the user's tablets."""

    model: Model
    setup: Setup
    _reference: Backend
    _photos: Sequence[ScoredPhoto]
    _cases: Cases

    @cached_property
    def exact(self) -> Sides:
        """For a variant of the same precision: every tablet, or the stored crops where there are none."""
        cases = self._cases
        if not cases:
            cases = cases.of(
                Case(f"stored crop {place}", cases.store.add(crop), score_crop(self._reference, crop))
                for place, crop in enumerate(self.model.self_test.crops, 1)
            )
        return Sides(cases.of(()), cases)

    def typical_crops(self, count: int) -> Pixels:
        """Up to that many, evenly spaced from the lowest score to the highest."""
        cases = self.exact.gate
        return cases.of(spread(sorted(cases.items, key=lambda case: case.score), count)).crops()

    @cached_property
    def uncalibrated(self) -> Sides:
        """For FP16: every tablet is for the gate."""
        check_suitable(self.model, self._photos, self._cases)
        return Sides(self._cases.of(()), self._on_both_sides(self._cases))

    @cached_property
    def calibrated(self) -> Sides:
        """For INT8 and BF16: up to half of the tablets calibrate."""
        check_suitable(self.model, self._photos, self._cases)
        chosen = self._calibration_cases()
        gate = self._on_both_sides(self._cases.of(case for case in self._cases.items if case not in chosen))
        real = self._cases.of(case for case in self._cases.items if case in chosen)
        # Ranges taken from good tablets alone would clip the very activations that show a defect.
        drawn = drawn_defects(real, self._reference, _MOST_DRAWN_FOR_CALIBRATION)
        return Sides(real.of((*real.items, *drawn)), gate)

    def _on_both_sides(self, cases: Cases) -> Cases:
        if not cases.count("defective"):
            cases = cases.of((*cases.items, *drawn_defects(cases, self._reference, _MOST_DRAWN_FOR_THE_GATE)))
        if not cases.count("normal"):
            raise GateError(
                "reduced precision needs tablets on both sides of the threshold, and the model calls none of "
                "those left for the gate normal: add good photos, or improve the model"
            )
        if not cases.count("defective"):
            raise GateError(
                "reduced precision needs tablets on both sides of the threshold, and the model calls none "
                "defective, even with defects drawn on: add photos of defects, in a folder named defective"
            )
        return cases

    def _calibration_cases(self) -> set[Case]:
        """Half of each class, training photos first. Copies, and photos of one tablet, stay together."""
        photos = [photo for photo in self._photos if photo.cases]
        prints = [photo.loaded.fingerprint for photo in photos]
        keys = [
            [*copies, *filter(None, [photo.sample.tablet])]
            for photo, copies in zip(photos, find_copies(prints, prints), strict=True)
        ]
        groups = [[photos[index] for index in group] for group in linked_groups(keys)]
        groups.sort(key=lambda group: (group[0].sample.split == "val", group[0].loaded.sha256))
        chosen: set[Case] = set()
        for defective in (True, False):
            own = [
                [case for each in group for case in each.cases]
                for group in groups
                if _bad(group) == defective
            ]
            most = MOST_CALIBRATION_TABLETS // 3 if defective else MOST_CALIBRATION_TABLETS
            goal = min(len(chosen) + sum(map(len, own)) // 2, most)
            for tablets in own[:-1]:
                if len(chosen) < goal:
                    chosen.update(tablets)
        if not chosen:
            raise GateError(
                "INT8 and BF16 are checked on photos that did not calibrate them, and these are all copies, "
                "or of one tablet: add photos of other tablets"
            )
        return chosen


def _bad(group: Sequence[ScoredPhoto]) -> bool:
    return any(photo.sample.defective for photo in group)


@contextmanager
def open_trial(model: Model, setup: Setup, beside: Path) -> Iterator[Trial]:
    """Read the photos once. Their crops lie in a nameless file on the disk of `beside` until the end."""
    geometry = model.manifest.geometry
    with ExitStack() as stack:
        reference = stack.enter_context(closing(open_backend(model, "onnxruntime", threads=1)))
        cases = Cases(
            model.manifest, stack.enter_context(crop_store(beside, (geometry.width, geometry.height)))
        )
        photos = _read(model, setup, reference, cases) if setup.data is not None else []
        tablets = cases.of(case for photo in photos for case in photo.cases)
        yield Trial(model, setup, reference, photos, tablets)


def _read(model: Model, setup: Setup, reference: Backend, cases: Cases) -> list[ScoredPhoto]:
    assert setup.data is not None
    loader, manifest = Loader(setup.photo_options, setup.threads, setup.progress), model.manifest
    with open_for_calibration(setup.data, setup.dataset_options) as samples:
        if spared := set_aside_by_training(samples, model.manifest.seen):
            setup.say(f"Left out, as the test part that training set aside: {len(spared):,} photos.")
            samples = [sample for sample in samples if sample.name not in spared]
        locator = Locator(model.locator, threads=1)  # The photos are spread over the cores instead.
        loaded = list(
            loader.crop(
                samples, manifest.geometry, store=cases.store, locator=locator, limits=manifest.limits
            )
        )
    pairs = zip(samples, loaded, strict=True)
    photos = list(ordered_map(lambda pair: ScoredPhoto.of(*pair, reference), pairs, setup.threads))
    for names in unusable(photos):
        setup.say(f"Left out: {names}.")
    # The same file twice is no more evidence than once.
    return list({each.loaded.sha256 if each.cases else each: each for each in photos}.values())

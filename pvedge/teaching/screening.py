"""Finding the odd ones out of a batch, with no model."""

import math
from collections.abc import Sequence

import numpy as np

from pvedge.data.loader import LoadedPhoto, LoadedTablet, Loader
from pvedge.errors import DatasetError
from pvedge.imaging import Box
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating.options import PhotoOptions
from pvedge.results.result import ScreenedTablet, Screening
from pvedge.teaching.batch import load_batch
from pvedge.teaching.features import extract
from pvedge.teaching.graphs import as_score
from pvedge.teaching.kinship import kinship, originals
from pvedge.teaching.survey import FEWEST_PEERS, FEWEST_TABLETS, survey


def screen(
    photos: Sources,
    *,
    cropped: bool = False,
    region: Box | None = None,
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> list[Screening]:
    """Score each tablet of one product against all the others in `photos`, and mark the outliers.

    A tablet that is no outlier is only like its batch, which may be all bad.
    """
    loader = Loader(PhotoOptions(cropped, region, bit_depth), threads, progress)
    geometry, loaded = load_batch(loader, list(each_source(photos)))
    twins = _twins(loaded)
    compared = [each for first, copies in twins.items() for each in (first, *copies)]
    odd = {each: "a broken piece" for each in compared if each.fragment}
    whole = [each for each in twins if each not in odd]
    for stranger, reason in kinship(whole).strangers.items():
        odd |= dict.fromkeys((stranger, *twins[stranger]), reason)
    trusted = np.array([each in twins and each not in odd for each in compared], bool)
    if len(whole) < FEWEST_TABLETS or trusted.sum() < FEWEST_PEERS:
        raise _too_few(int(trusted.sum()), loaded, odd)
    found = survey(extract([each.crop for each in compared], threads, progress), trusted, threads)
    indices = {tablet: index for index, tablet in enumerate(compared)}

    def screened(tablet: LoadedTablet) -> ScreenedTablet:
        roi, index = tablet.roi, indices.get(tablet)
        return ScreenedTablet(
            box=roi.box,
            score=None if index is None else float(as_score(found.distances[index])),
            outlier=tablet in odd or (index is not None and not found.distances[index] < found.limit),
            reason=odd.get(tablet, tablet.retake_reason),
            window=roi.window(geometry),
            heat=None if index is None else as_score(found.heat[index]),
            outline=roi.detection.outline if roi.detection else None,
        )

    threshold = as_score(found.limit)
    return [
        Screening(
            source=photo.name,
            tablets=tuple(map(screened, photo.tablets)),
            reason=photo.problem.reason if photo.problem else None,
            threshold=threshold,
        )
        for photo in loaded
    ]


def _twins(photos: Sequence[LoadedPhoto]) -> dict[LoadedTablet, list[LoadedTablet]]:
    """Each tablet that can be compared, with its repeats in copies of its photo."""
    twins: dict[LoadedTablet, list[LoadedTablet]] = {}
    repeats = originals(photos)
    for photo in photos:
        earlier = [each for each in repeats[photo].tablets if each in twins] if photo in repeats else []
        for tablet in (each for each in photo.tablets if not each.retake_reason):
            if earlier:
                gaps = [math.dist(each.corner, tablet.corner) for each in earlier]
                twins[earlier[gaps.index(min(gaps))]].append(tablet)
            else:
                twins[tablet] = []
    return twins


def _too_few(count: int, photos: Sequence[LoadedPhoto], odd: dict[LoadedTablet, str]) -> DatasetError:
    unusable = [(photo.name, photo.problem and photo.problem.reason) for photo in photos]
    unusable += [(each.name, odd.get(each, each.retake_reason)) for photo in photos for each in photo.tablets]
    unusable += [(copy.name, f"a copy of {first.name}") for copy, first in originals(photos).items()]
    faults = (f" ({name}: {fault})" for name, fault in unusable if fault)
    return DatasetError(
        f"screening needs at least {FEWEST_TABLETS} whole tablets to compare, and found {count}"
        f"{next(faults, '')}: add tablets or photos of the same product"
    )

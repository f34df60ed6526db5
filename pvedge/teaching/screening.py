"""Finding the odd ones out of a batch, with no model."""

import math
from collections.abc import Sequence

import numpy as np

from pvedge.errors import DatasetError
from pvedge.imaging import Box
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating.crops import View
from pvedge.results.result import ScreenedTablet, Screening
from pvedge.teaching.batch import LIMITS, Gatherer, Shot, Specimen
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
    gatherer = Gatherer(View(cropped, region), bit_depth, threads, progress)
    geometry, shots = gatherer.gather(list(each_source(photos)))
    twins = _twins(shots)
    compared = [each for first, copies in twins.items() for each in (first, *copies)]
    odd = {each: "a broken piece" for each in compared if each.roi.is_fragment(LIMITS)}
    whole = [each for each in twins if each not in odd]
    for stranger, reason in kinship(whole).strangers.items():
        odd |= dict.fromkeys((stranger, *twins[stranger]), reason)
    trusted = np.array([each in twins and each not in odd for each in compared], bool)
    if len(whole) < FEWEST_TABLETS or trusted.sum() < FEWEST_PEERS:
        raise _too_few(int(trusted.sum()), shots, odd)
    found = survey(extract([each.crop for each in compared], threads, progress), trusted, threads)
    indices = {specimen: index for index, specimen in enumerate(compared)}

    def screened(specimen: Specimen) -> ScreenedTablet:
        roi, index = specimen.roi, indices.get(specimen)
        return ScreenedTablet(
            box=roi.box,
            score=None if index is None else float(as_score(found.distances[index])),
            outlier=specimen in odd or (index is not None and not found.distances[index] < found.limit),
            reason=odd.get(specimen, specimen.fault),
            window=roi.window(geometry),
            heat=None if index is None else as_score(found.heat[index]),
            outline=roi.detection.outline if roi.detection else None,
        )

    threshold = as_score(found.limit)
    return [
        Screening(
            source=shot.name,
            tablets=tuple(map(screened, shot.specimens)),
            reason=shot.fault,
            threshold=threshold,
        )
        for shot in shots
    ]


def _twins(shots: Sequence[Shot]) -> dict[Specimen, list[Specimen]]:
    """Each tablet that can be compared, with its repeats in copies of its photo."""
    twins: dict[Specimen, list[Specimen]] = {}
    repeats = originals(shots)
    for shot in shots:
        earlier = [each for each in repeats[shot].specimens if each in twins] if shot in repeats else []
        for specimen in (each for each in shot.specimens if not each.fault):
            if earlier:
                gaps = [math.dist(each.place, specimen.place) for each in earlier]
                twins[earlier[gaps.index(min(gaps))]].append(specimen)
            else:
                twins[specimen] = []
    return twins


def _too_few(count: int, shots: Sequence[Shot], odd: dict[Specimen, str]) -> DatasetError:
    unusable = [(shot.name, shot.fault) for shot in shots]
    unusable += [(each.name, odd.get(each, each.fault)) for shot in shots for each in shot.specimens]
    unusable += [(copy.name, f"a copy of {first.name}") for copy, first in originals(shots).items()]
    faults = (f" ({name}: {fault})" for name, fault in unusable if fault)
    return DatasetError(
        f"screening needs at least {FEWEST_TABLETS} whole tablets to compare, and found {count}"
        f"{next(faults, '')}: add tablets or photos of the same product"
    )

"""Finding the odd ones out of a batch, with no model."""

import numpy as np

from pvedge.errors import DatasetError
from pvedge.imaging import Box
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating.crops import View
from pvedge.results import ScreenedTablet, Screening
from pvedge.teaching.batch import LIMITS, Gatherer, Specimen
from pvedge.teaching.features import extract
from pvedge.teaching.graphs import as_score
from pvedge.teaching.survey import survey

FEWEST_TABLETS = 5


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
    geometry, shots = gatherer.gather(list(each_source(photos)), identify=False)
    compared = [each for shot in shots for each in shot.specimens if not each.fault]
    whole = np.array([not each.sighting.is_fragment(LIMITS) for each in compared], bool)
    if whole.sum() < FEWEST_TABLETS:
        unusable = [(shot.name, shot.fault) for shot in shots]
        unusable += [(each.name, each.fault) for shot in shots for each in shot.specimens]
        faults = (f" ({name}: {fault})" for name, fault in unusable if fault)
        raise DatasetError(
            f"screening needs at least {FEWEST_TABLETS} whole tablets to compare, and found {whole.sum()}"
            f"{next(faults, '')}: add tablets or photos"
        )
    found = survey(extract([each.crop for each in compared], threads, progress), geometry, whole, threads)
    indices = {specimen: index for index, specimen in enumerate(compared)}

    def screened(specimen: Specimen) -> ScreenedTablet:
        sighting, index = specimen.sighting, indices.get(specimen)
        broken = index is not None and not whole[index]
        return ScreenedTablet(
            box=sighting.box,
            score=None if index is None else float(as_score(found.distances[index])),
            outlier=broken or (index is not None and not found.distances[index] < found.limit),
            reason="a broken piece" if broken else specimen.fault,
            window=sighting.window(geometry),
            heat=None if index is None else as_score(found.heat[index]),
            outline=sighting.located.outline if sighting.located else None,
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

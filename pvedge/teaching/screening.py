"""Finding the odd ones out of a batch, with no model."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pvedge.data.loader import Input, LoadedPhoto, LoadedTablet, Loader
from pvedge.errors import DatasetError
from pvedge.imaging import Box
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating.options import PhotoOptions
from pvedge.model import Geometry
from pvedge.results.result import ScreenedTablet, Screening
from pvedge.teaching.admission import FEWEST_TABLETS, originals
from pvedge.teaching.batch import load_batch
from pvedge.teaching.consistency import odd_groups, odd_sizes
from pvedge.teaching.features import extract
from pvedge.teaching.graphs import as_score
from pvedge.teaching.outliers import outlier_scale, outliers, without_outliers

_NEARLY_ALL = 0.9
_NO_TWO_ALIKE = "no two tablets of the batch are alike"


def screen(
    photos: Sources,
    *,
    cropped: bool = False,
    region: Box | None = None,
    area: Box | None = None,
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> list[Screening]:
    """Find the odd tablets of a batch, with no model.

    Each tablet is scored against all the others. One that is no outlier is only like its batch, which may be
    all bad.

    Args:
        photos: Photos or folders that show five or more tablets of one product in all.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.

    Returns:
        A `Screening` for each photo, in order.

    Raises:
        DatasetError: There are too few tablets, or over 5,000.

    Example:
        >>> (tray,) = pvedge.screen("tray.jpg")
        >>> print([tablet.box for tablet in tray.tablets if tablet.outlier])
    """
    loader = Loader(PhotoOptions(cropped, region, bit_depth, area), threads, progress)
    geometry, loaded = _load(loader, list(each_source(photos)))
    copies_of = _with_copies(loaded)
    compared = [each for first, copies in copies_of.items() for each in (first, *copies)]
    if len(copies_of) < FEWEST_TABLETS:
        raise _too_few(len(copies_of), loaded)
    odd = {
        copy: reason for each, reason in _odd(list(copies_of)).items() for copy in (each, *copies_of[each])
    }
    trusted = np.array([each in copies_of and each not in odd for each in compared], bool)
    if trusted.sum() < 2:  # Nothing vouches for any of them. They are scored against each other.
        odd, trusted = (
            dict.fromkeys(compared, _NO_TWO_ALIKE) | odd,
            np.array([each in copies_of for each in compared]),
        )
    features = extract([each.crop for each in compared], threads, progress)
    held_out, _ = without_outliers(features, trusted, partial(outliers, trusted=trusted), threads)
    weights, limit = outlier_scale(held_out, trusted)
    scores, threshold = as_score(held_out.distances(weights)), as_score(limit)
    indices = {tablet: index for index, tablet in enumerate(compared)}

    def screened(tablet: LoadedTablet) -> ScreenedTablet:
        roi, index = tablet.roi, indices.get(tablet)
        return ScreenedTablet(
            box=roi.box,
            score=None if index is None else float(scores[index]),
            outlier=tablet in odd or (index is not None and not scores[index] < threshold),
            reason=odd.get(tablet, tablet.retake_reason),
            window=roi.window(geometry),
            heat=None if index is None else as_score(held_out.cells[index] * weights[0]),
            outline=roi.detection.outline if roi.detection else None,
        )

    return [
        Screening(
            source=photo.name,
            tablets=tuple(map(screened, photo.tablets)),
            reason=photo.problem.reason if photo.problem else None,
            threshold=threshold,
        )
        for photo in loaded
    ]


def _odd(tablets: Sequence[LoadedTablet]) -> dict[LoadedTablet, str]:
    """Those that are broken, or differ from the largest group. A second colour is an alarm, not a face."""
    odd = {each: "a broken piece" for each in tablets if each.fragment}
    for group in odd_groups([each for each in tablets if each not in odd]):
        odd |= dict.fromkeys(group.tablets, group.reason)
    return odd | odd_sizes([each for each in tablets if each not in odd])


def _load(loader: Loader, sources: Sequence[Input]) -> tuple[Geometry, list[LoadedPhoto]]:
    """If nearly all tablets look like broken pieces, that is the product's shape."""
    geometry, photos = load_batch(loader, sources)
    tablets = [each for photo in photos for each in photo.tablets]
    share = loader.fragment_share(each.roi for each in tablets)
    if share >= _NEARLY_ALL and any(each.fragment for each in tablets):
        return load_batch(loader.without_fragment_check(), sources)
    return geometry, photos


def _with_copies(photos: Sequence[LoadedPhoto]) -> dict[LoadedTablet, list[LoadedTablet]]:
    """Each tablet that can be compared, with its repeats in copies of its photo."""
    copies_of: dict[LoadedTablet, list[LoadedTablet]] = {}
    repeats = originals(photos)
    for photo in photos:
        earlier = [each for each in repeats[photo].tablets if each in copies_of] if photo in repeats else []
        for tablet in (each for each in photo.tablets if not each.retake_reason):
            if earlier:
                gaps = [math.dist(each.corner, tablet.corner) for each in earlier]
                copies_of[earlier[gaps.index(min(gaps))]].append(tablet)
            else:
                copies_of[tablet] = []
    return copies_of


def _too_few(count: int, photos: Sequence[LoadedPhoto]) -> DatasetError:
    unusable = [(photo.name, photo.problem and photo.problem.reason) for photo in photos]
    unusable += [(each.name, each.retake_reason) for photo in photos for each in photo.tablets]
    unusable += [(copy.name, f"a copy of {first.name}") for copy, first in originals(photos).items()]
    faults = (f" ({name}: {fault})" for name, fault in unusable if fault)
    return DatasetError(
        f"screening needs at least {FEWEST_TABLETS} whole tablets to compare, and found {count}"
        f"{next(faults, '')}: add tablets or photos of the same product"
    )

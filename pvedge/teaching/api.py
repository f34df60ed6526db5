"""Teaching a model from good tablets."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np

from pvedge._internal.files import StrPath, check_writable
from pvedge._internal.spacing import evenly
from pvedge.data import NORMAL
from pvedge.data.loader import LoadedPhoto, LoadedTablet, Loader
from pvedge.data.selection import good_sources
from pvedge.errors import PvedgeError
from pvedge.imaging import Box, Source
from pvedge.imaging.sources import Sources, each_source
from pvedge.locating.appearance import appearance, baseline_of
from pvedge.locating.options import PhotoOptions
from pvedge.model import (
    Limits,
    Manifest,
    Model,
    SeenImage,
    save_model,
)
from pvedge.model.teaching import Teaching
from pvedge.teaching.admission import admit, check_count
from pvedge.teaching.batch import load_batch, whole_tablets
from pvedge.teaching.cross_validation import FEWEST_INLIERS, OutOfFold, find_outliers, standing_apart
from pvedge.teaching.features import Features, Mask, extract
from pvedge.teaching.graphs import as_score, taught_graph, taught_model
from pvedge.teaching.memory_bank import MemoryBank
from pvedge.teaching.operating_range import with_operating_range
from pvedge.teaching.rig.learning import check_request, learn_rig
from pvedge.teaching.robustness import GOOD_PROBES, REAL_DEFECTS
from pvedge.teaching.thresholds import DefectCheck, check_on_defects, flagged, thresholds_from_good

UNLIKE = "unlike the others: damaged, another product, or the only one that shows this face"


@dataclass(frozen=True)
class TeachingResult:
    """What `teach` made.

    Attributes:
        manifest: The written model's, with its thresholds and operating range.
        teaching: The good tablets' scores, and the false alarms to expect.
        left_out: The name of each photo or tablet that was not used, and why.
        doubtful: Tablets that stand apart from the others. They were learnt, but do not raise the thresholds.
        missed: The `defective` photos that come out normal.
        two_colours: Whether the tablets show two colours. Both were learnt, as faces of one product.
    """

    manifest: Manifest
    teaching: Teaching
    left_out: tuple[tuple[str, str], ...]
    doubtful: tuple[str, ...]
    missed: tuple[str, ...]
    two_colours: bool


def teach(
    good: Sources,
    output: StrPath,
    *,
    defective: Sources = (),
    cropped: bool = False,
    region: Box | None = None,
    area: Box | None = None,
    rig: bool = False,
    length_mm: float | None = None,
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> TeachingResult:
    """Make a model of one product from photos of good tablets, and write it.

    The thresholds come from the good tablets, each scored by a memory bank built without it.

    Args:
        good: Photos or folders that show five or more good tablets in all.
        output: The model file to write.
        defective: Photos of bad tablets, to check the thresholds and measure the operating range on.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        rig: The camera and the background never change. Learn them, and hold tablets to their size and shade.
        length_mm: With `rig`: the good tablets' length, so that results give millimetres.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.

    Returns:
        The model's manifest, and the photos that were left out or need a look.

    Raises:
        DatasetError: There are too few tablets, or they are too small or of several products; or
            `rig` is given, and the photos are not from one.
        PvedgeError: `output` cannot be written, or is some other file.

    Example:
        >>> result = pvedge.teach("good-photos", "aspirin.pvedge")
        >>> print(result.left_out)
    """
    _check_output(output)
    loader = Loader(PhotoOptions(cropped, region, bit_depth, area), threads, progress)
    check_request(rig, length_mm, loader.options)
    bad_sources = list(each_source(defective))
    sources = good_sources(good, bad_sources)
    learnt = learn_rig(sources, loader, length_mm) if rig else None
    loader = learnt.loader(loader) if learnt else loader
    loader = loader.for_product(sources)
    geometry, photos = load_batch(loader, sources)
    tablets, left_out, two_colours = admit(photos, rig=rig)

    features = extract([each.crop for each in tablets], threads, progress)
    out_of_fold = find_outliers(features, np.ones(len(tablets), bool), threads)
    kept = out_of_fold.inliers & ((out_of_fold.distances < out_of_fold.limit) | out_of_fold.rolled)
    left_out += [(each.name, UNLIKE) for each, keep in zip(tablets, kept, strict=True) if not keep]
    check_count(int(kept.sum()), FEWEST_INLIERS, left_out)

    good_scores = np.sort(as_score(out_of_fold.distances[kept]))
    graph = taught_graph(features, MemoryBank.of(features, kept), out_of_fold.weights)
    typical = tablets[int(out_of_fold.distances.argmin())].crop
    # A rolled capsule's score would lift the threshold above real defects, and so would a faint defect's.
    ordinary, doubtful = kept & ~out_of_fold.rolled, kept & out_of_fold.rolled
    doubtful[ordinary] = standing_apart(out_of_fold.distances[ordinary])
    ceiling = out_of_fold.distances[kept & ~doubtful].max()
    thresholds = thresholds_from_good(np.sort(as_score(out_of_fold.distances[ordinary].clip(max=ceiling))))
    model = taught_model(graph, geometry, thresholds, typical, loader.limits)
    model = learnt.model(model) if learnt else model
    checked = (
        check_on_defects(model, bad_sources, loader, good_scores)
        if bad_sources
        else DefectCheck(model.manifest.thresholds)
    )
    teaching = Teaching(
        good_scores=tuple(good_scores.astype(float).round(4).tolist()),
        flagged_good=flagged(good_scores, checked.thresholds),
        left_out=len(left_out),
        defective_photos=len(checked.seen),
        defective_caught=len(checked.seen) - len(checked.missed),
    )
    seen = (*_seen(photos), *checked.seen)
    appearances = (appearance(each.roi, each.crop, Limits()) for each in compress(tablets, kept))
    baseline = baseline_of(appearances, teaching.good_scores)
    manifest = msgspec.structs.replace(
        model.manifest, thresholds=checked.thresholds, teaching=teaching, baseline=baseline, seen=seen
    )
    model = _with_range(
        replace(model, manifest=manifest), features, out_of_fold, kept, tablets, bad_sources, loader
    )
    save_model(model, output)
    names = tuple(each.name for each in compress(tablets, doubtful))
    return TeachingResult(
        model.manifest, teaching, (*left_out, *checked.unusable), names, checked.missed, two_colours
    )


def _check_output(output: StrPath) -> None:
    """`teach -o photos/*.jpg` must not cost the first photo."""
    check_writable(output)
    path = Path(output)
    if path.exists() and path.stat().st_size and not (path.suffix == ".pvedge" or zipfile.is_zipfile(path)):
        raise PvedgeError(f"{output} is not a model, and would be overwritten: choose another name")


def _with_range(
    model: Model,
    features: Features,
    out_of_fold: OutOfFold,
    kept: Mask,
    tablets: Sequence[LoadedTablet],
    defective: Sequence[Source],
    loader: Loader,
) -> Model:
    """The held-out tablets are a few of middling distance, scored by a memory bank built without them."""
    members = np.flatnonzero(kept)
    count = int(np.clip(len(members) // 4, 1, GOOD_PROBES))
    ordinary = members[np.argsort(out_of_fold.distances[members])][(len(members) - count) // 2 :][:count]
    others = kept & ~np.isin(np.arange(len(kept)), ordinary)
    graph, manifest = (
        taught_graph(features, MemoryBank.of(features, others), out_of_fold.weights),
        model.manifest,
    )
    bad_photos = loader.crop(evenly(defective, REAL_DEFECTS), manifest.geometry)
    return with_operating_range(
        model,
        list(compress(tablets, kept)),
        loader,
        held_out=[tablets[index] for index in sorted(ordinary)],
        defective=whole_tablets(bad_photos),
        stand_in=taught_model(
            graph, manifest.geometry, manifest.thresholds, tablets[ordinary[0]].crop, loader.limits
        ),
    )


def _seen(photos: Sequence[LoadedPhoto]) -> Iterator[SeenImage]:
    for photo in {photo.sha256: photo for photo in photos if photo.tablets}.values():
        yield photo.seen_as("taught", (NORMAL,))

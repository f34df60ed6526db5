"""Teaching a model from good tablets."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import msgspec
import numpy as np

from pvedge._internal.files import StrPath, check_model_output
from pvedge._internal.spacing import evenly
from pvedge.data import NORMAL
from pvedge.data.loader import LoadedPhoto, LoadedTablet, Loader
from pvedge.data.selection import good_sources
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
from pvedge.teaching.admission import FEWEST_LEARNT, admit, check_count
from pvedge.teaching.batch import load_batch, whole_tablets
from pvedge.teaching.defect_check import DefectCheck, check_on_defects
from pvedge.teaching.features import extract
from pvedge.teaching.fitting import Fit, fit
from pvedge.teaching.graphs import as_score, taught_model
from pvedge.teaching.operating_range import with_operating_range
from pvedge.teaching.outliers import clearly_damaged, without_outliers
from pvedge.teaching.probes import cut_probes
from pvedge.teaching.rig.learning import check_request, learn_rig
from pvedge.teaching.robustness import GOOD_PROBES, REAL_DEFECTS, measure_sensitivity
from pvedge.teaching.sensitivity import advice

UNLIKE = "one place is unlike all the others: damage, or a face that no other tablet shows"


@dataclass(frozen=True)
class TeachingResult:
    """What `teach` made.

    Attributes:
        manifest: The written model's, with its thresholds and operating range.
        teaching: The good tablets' scores, the false alarms to expect, and the smallest defects caught.
        left_out: The name of each photo or tablet that was not used, and why.
        doubtful: Tablets that stand apart from the others. They were learnt.
        missed: The `defective` photos that come out normal.
        two_colours: Whether the tablets show two colours. Both were learnt, as faces of one product.
        advice: What to photograph next, if the model is weak.
    """

    manifest: Manifest
    teaching: Teaching
    left_out: tuple[tuple[str, str], ...]
    doubtful: tuple[str, ...]
    missed: tuple[str, ...]
    two_colours: bool
    advice: tuple[str, ...]


def teach(
    good: Sources,
    output: StrPath,
    *,
    defective: Sources = (),
    keep: Sources = (),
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

    The thresholds come from the good tablets, each scored by a memory bank built without its photo.

    Args:
        good: Photos or folders that show five or more good tablets in all.
        output: The model file to write.
        defective: Photos of bad tablets, to check the thresholds and measure the operating range on.
        keep: Good photos whose tablets are learnt however unlike the others they look.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        rig: The camera and the background never change. Learn them, and hold tablets to their size and shade.
        length_mm: With `rig`: the good tablets' length, so that results give millimetres.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.

    Returns:
        The model's manifest, the photos that were left out or need a look, and advice.

    Raises:
        DatasetError: There are too few tablets, or they are too small or of several products; or
            `rig` is given, and the photos are not from one.
        PvedgeError: `output` cannot be written, or is some other file.

    Example:
        >>> result = pvedge.teach("good-photos", "aspirin.pvedge")
        >>> print(result.left_out)
    """
    check_model_output(output)
    loader = Loader(PhotoOptions(cropped, region, bit_depth, area), threads, progress)
    check_request(rig, length_mm, loader.options)
    bad_sources = list(each_source(defective))
    sources, vouched_for = _with_kept(good_sources(good, bad_sources), good_sources(keep, bad_sources))
    learnt = learn_rig(sources, loader, length_mm) if rig else None
    loader = learnt.loader(loader) if learnt else loader
    loader = loader.for_product(sources)
    geometry, photos = load_batch(loader, sources)
    kept = {each for photo in compress(photos, vouched_for) for each in photo.tablets}
    tablets, left_out, odd, two_colours = admit(photos, kept, rig=rig)

    features = extract([each.crop for each in tablets], threads, progress)
    checked = np.array([each not in kept for each in tablets])
    singly, members = without_outliers(
        features, np.ones(len(tablets), bool), lambda each: clearly_damaged(each) & checked, threads
    )
    left_out += [(each.name, UNLIKE) for each in compress(tablets, ~members)]
    check_count(int(members.sum()), FEWEST_LEARNT, left_out)

    fitted = fit(tablets, features, members, singly, threads)
    apart = as_score(singly.distances(fitted.weights)) >= fitted.thresholds.review
    doubtful = tuple(
        each.name for each, far in compress(zip(tablets, apart, strict=True), members) if far or each in odd
    )
    good_scores, typical = np.sort(fitted.scores[members]), tablets[int(fitted.scores.argmin())].crop
    model = taught_model(fitted.graph(), geometry, fitted.thresholds, typical, loader.limits)
    model = learnt.model(model) if learnt else model
    check = (
        check_on_defects(model, bad_sources, loader, good_scores)
        if bad_sources
        else DefectCheck(fitted.thresholds)
    )
    model = replace(model, manifest=msgspec.structs.replace(model.manifest, thresholds=check.thresholds))
    model, smallest_caught = _probed(model, fitted, tablets, bad_sources, loader)
    teaching = Teaching(
        good_scores=tuple(good_scores.astype(float).round(4).tolist()),
        flagged_good=int((good_scores >= check.thresholds.review).sum()),
        left_out=len(left_out),
        defective_photos=len(check.seen),
        defective_caught=len(check.seen) - len(check.missed),
        photos=fitted.photos,
        smallest_caught=smallest_caught,
    )
    appearances = (appearance(each.roi, each.crop, Limits()) for each in compress(tablets, members))
    manifest = msgspec.structs.replace(
        model.manifest,
        teaching=teaching,
        baseline=baseline_of(appearances, teaching.good_scores),
        seen=(*_seen(photos), *check.seen),
    )
    save_model(replace(model, manifest=manifest), output)
    width_px = np.median([each.measures["length_px"] / each.measures["elongation"] for each in tablets])
    tips = tuple(advice(teaching, float(width_px)))
    return TeachingResult(
        manifest, teaching, (*left_out, *check.unusable), doubtful, check.missed, two_colours, tips
    )


def _with_kept(good: Sequence[Source], keep: Sequence[Source]) -> tuple[list[Source], list[bool]]:
    """All the photos, each once, and which of them are to be kept. `keep` may repeat some of `good`."""

    def key(source: Source) -> object:
        return os.path.realpath(source) if isinstance(source, str | os.PathLike) else id(source)

    kept, given = {key(each): each for each in keep}, set(map(key, good))
    sources = [*good, *(each for name, each in kept.items() if name not in given)]
    return sources, [key(each) in kept for each in sources]


def _probed(
    model: Model, fitted: Fit, tablets: Sequence[LoadedTablet], defective: Sequence[Source], loader: Loader
) -> tuple[Model, dict[str, float | None]]:
    """The model with its operating range, and the smallest drawn defects that it catches.

    Both are measured on a few tablets of middling score, with a memory bank built without them.
    """
    members, manifest = np.flatnonzero(fitted.members), model.manifest
    count = int(np.clip(len(members) // 4, 1, GOOD_PROBES))
    ordinary = sorted(members[np.argsort(fitted.scores[members])][(len(members) - count) // 2 :][:count])
    held_out = [tablets[index] for index in ordinary]
    stand_in = taught_model(
        fitted.graph(without=ordinary),
        manifest.geometry,
        manifest.thresholds,
        held_out[0].crop,
        loader.limits,
    )
    model = with_operating_range(
        model,
        list(compress(tablets, fitted.members)),
        loader,
        held_out=held_out,
        defective=whole_tablets(loader.crop(evenly(defective, REAL_DEFECTS), manifest.geometry)),
        stand_in=stand_in,
    )
    return model, measure_sensitivity(
        stand_in, cut_probes(held_out, [manifest.geometry], loader), loader.threads
    )


def _seen(photos: Sequence[LoadedPhoto]) -> Iterator[SeenImage]:
    for photo in {photo.sha256: photo for photo in photos if photo.tablets}.values():
        yield photo.seen_as("taught", (NORMAL,))

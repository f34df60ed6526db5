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
from pvedge.teaching.bank import Bank
from pvedge.teaching.batch import load_batch, whole_tablets
from pvedge.teaching.features import Features, Mask, extract
from pvedge.teaching.graphs import as_score, taught_graph
from pvedge.teaching.operating_range import with_operating_range
from pvedge.teaching.packaging import taught_model
from pvedge.teaching.range_trial import GOOD_PROBES, REAL_DEFECTS
from pvedge.teaching.survey import FEWEST_PEERS, Survey, standing_apart, survey
from pvedge.teaching.thresholds import Trial, flagged, from_good, try_on_defects

UNLIKE = "unlike the others: damaged, another product, or the only one that shows this face"


@dataclass(frozen=True)
class Lesson:
    """What `teach` made."""

    manifest: Manifest
    teaching: Teaching
    left_out: tuple[tuple[str, str], ...]
    """The name of each photo or tablet that was not used, and why."""
    doubtful: tuple[str, ...]
    """Tablets that the others cannot vouch for. They were learnt, but do not raise the thresholds."""
    missed: tuple[str, ...]
    """The `defective` photos that the model calls normal."""
    two_colours: bool
    """Whether the tablets show two colours. Both were learnt, as faces of one product."""


def teach(
    good: Sources,
    output: StrPath,
    *,
    defective: Sources = (),
    cropped: bool = False,
    region: Box | None = None,
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Lesson:
    """Write a model that knows one product from five or more `good` tablets, in any number of photos.

    The thresholds come from the good tablets, each scored without itself. `defective` photos check them.
    """
    _check_output(output)
    loader = Loader(PhotoOptions(cropped, region, bit_depth), threads, progress)
    bad_sources = list(each_source(defective))
    geometry, photos = load_batch(loader, good_sources(good, bad_sources))
    tablets, left_out, two_colours = admit(photos)

    features = extract([each.crop for each in tablets], threads, progress)
    found = survey(features, np.ones(len(tablets), bool), threads)
    kept = found.peers & ((found.distances < found.limit) | found.rolled)
    left_out += [(each.name, UNLIKE) for each, keep in zip(tablets, kept, strict=True) if not keep]
    check_count(int(kept.sum()), FEWEST_PEERS, left_out)

    good_scores = np.sort(as_score(found.distances[kept]))
    graph = taught_graph(features, Bank.of(features, kept), found.weights)
    typical = tablets[int(found.distances.argmin())].crop
    # A rolled capsule's score would lift the threshold above real defects, and so would a faint defect's.
    ordinary, doubtful = kept & ~found.rolled, kept & found.rolled
    doubtful[ordinary] = standing_apart(found.distances[ordinary])
    ceiling = found.distances[kept & ~doubtful].max()
    thresholds = from_good(np.sort(as_score(found.distances[ordinary].clip(max=ceiling))))
    model = taught_model(graph, geometry, thresholds, typical)
    trial = (
        try_on_defects(model, bad_sources, loader, good_scores)
        if bad_sources
        else Trial(model.manifest.thresholds)
    )
    teaching = Teaching(
        good_scores=tuple(good_scores.astype(float).round(4).tolist()),
        flagged_good=flagged(good_scores, trial.thresholds),
        left_out=len(left_out),
        defective_photos=len(trial.seen),
        defective_caught=len(trial.seen) - len(trial.missed),
    )
    seen = (*_seen(photos), *trial.seen)
    looks = (appearance(each.roi, each.crop, Limits()) for each in compress(tablets, kept))
    baseline = baseline_of(looks, teaching.good_scores)
    manifest = msgspec.structs.replace(
        model.manifest, thresholds=trial.thresholds, teaching=teaching, baseline=baseline, seen=seen
    )
    model = _with_range(
        replace(model, manifest=manifest), features, found, kept, tablets, bad_sources, loader
    )
    save_model(model, output)
    names = tuple(each.name for each in compress(tablets, doubtful))
    return Lesson(model.manifest, teaching, (*left_out, *trial.unusable), names, trial.missed, two_colours)


def _check_output(output: StrPath) -> None:
    """`teach -o photos/*.jpg` must not cost the first photo."""
    check_writable(output)
    path = Path(output)
    if path.exists() and path.stat().st_size and not (path.suffix == ".pvedge" or zipfile.is_zipfile(path)):
        raise PvedgeError(f"{output} is not a model, and would be overwritten: choose another name")


def _with_range(
    model: Model,
    features: Features,
    found: Survey,
    kept: Mask,
    tablets: Sequence[LoadedTablet],
    defective: Sequence[Source],
    loader: Loader,
) -> Model:
    """A few ordinary tablets are tried on a bank that is built without them."""
    members = np.flatnonzero(kept)
    count = int(np.clip(len(members) // 4, 1, GOOD_PROBES))
    ordinary = members[np.argsort(found.distances[members])][(len(members) - count) // 2 :][:count]
    others = kept & ~np.isin(np.arange(len(kept)), ordinary)
    graph, manifest = taught_graph(features, Bank.of(features, others), found.weights), model.manifest
    bad_photos = loader.crop(evenly(defective, REAL_DEFECTS), manifest.geometry)
    return with_operating_range(
        model,
        list(compress(tablets, kept)),
        loader,
        held_out=[tablets[index] for index in sorted(ordinary)],
        defective=whole_tablets(bad_photos),
        stand_in=taught_model(graph, manifest.geometry, manifest.thresholds, tablets[ordinary[0]].crop),
    )


def _seen(photos: Sequence[LoadedPhoto]) -> Iterator[SeenImage]:
    for photo in {photo.sha256: photo for photo in photos if photo.tablets}.values():
        yield photo.seen_as("taught", (NORMAL,))

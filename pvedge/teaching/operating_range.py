"""Giving a model its operating range."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from pvedge._internal.parallel import ordered_map
from pvedge._internal.spacing import evenly
from pvedge.data.loader import LoadedTablet, Loader
from pvedge.locating.measures import embedded_measures_graph
from pvedge.locating.neighbours import size_tolerance
from pvedge.model import Model
from pvedge.teaching.batch import by_photo, detections
from pvedge.teaching.probes import Probe
from pvedge.teaching.range_fitting import fit_range
from pvedge.teaching.range_trial import GOOD_PROBES, REAL_DEFECTS, try_degradations


def with_operating_range(
    model: Model,
    good: Sequence[LoadedTablet],
    loader: Loader,
    *,
    held_out: Sequence[LoadedTablet],
    defective: Sequence[LoadedTablet],
    stand_in: Model | None = None,
) -> Model:
    """`good` are all good tablets, of which `held_out` were not learnt.

    If `model` did learn them, `stand_in` is the same model made without them.
    """
    manifest = model.manifest
    geometries = [manifest.geometry, *([manifest.detector.geometry] if manifest.detector else [])]

    def cut(tablets: Sequence[LoadedTablet]) -> list[Probe]:
        photo = loader.decode(tablets[0].source)
        return [Probe.cut(photo, each.roi, geometries) for each in tablets]

    def probes(tablets: Sequence[LoadedTablet], most: int) -> list[Probe]:
        photos = ordered_map(cut, by_photo(evenly(tablets, most)), loader.threads)
        return [probe for each in photos for probe in each]

    trial = try_degradations(
        stand_in or model,
        probes(held_out, GOOD_PROBES),
        probes(defective, REAL_DEFECTS),
        loader.threads,
        loader.progress,
    )
    tolerance = size_tolerance(list(map(detections, by_photo(good))))
    limits = fit_range([each.measures for each in good], trial, geometries[-1], tolerance)
    manifest = msgspec.structs.replace(manifest, operating_range=limits)
    return replace(model, manifest=manifest, measures=embedded_measures_graph())

"""How small a drawn speck, crack and chip a model still catches, and what to photograph when it is weak."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice, product

import numpy as np

from pvedge._internal.parallel import ordered_map
from pvedge.model.teaching import Teaching
from pvedge.synthetic.sprites import DIRECTIONS
from pvedge.teaching.probes import Probe

FEW_PHOTOS = "Add photos taken at other times, to learn how light and focus vary."

# The sizes, as shares of the tablet's width, above which a model counts as weak.
_WEAK_ABOVE = {"speck": 0.08, "crack": 0.6, "chip": 0.3}
_SEVERITIES = (0.15, 0.25, 0.4, 0.6, 0.9, 1.4, 2.5)
_TRIALS = 4
_ENOUGH_PHOTOS = 3
_FEW_TABLETS = 20
_SMALL_WIDTH_PX = 100
_HIGH_FALSE_ALARMS = 0.1


def faintest_caught(probe: Probe, kind: str, seed: int, caught: Callable[[Probe], bool]) -> Probe | None:
    """`probe` with the smallest drawn defect of that kind that is `caught`, by bisection."""
    index = bisect_left(_SEVERITIES, True, key=lambda severity: caught(probe.damaged(kind, severity, seed)))
    return probe.damaged(kind, _SEVERITIES[index], seed) if index < len(_SEVERITIES) else None


def smallest_caught(
    good: Sequence[Probe], caught: Callable[[Probe], bool], threads: int | None
) -> dict[str, float | None]:
    """For each kind, the size that three trials of four catch, over the tablet's width; None if none does."""
    trials = list(enumerate(islice(cycle(good), _TRIALS)))

    def size(job: tuple[str, tuple[int, Probe]]) -> float:
        kind, (seed, probe) = job
        damaged = faintest_caught(probe, kind, seed, caught)
        return _extent(probe, damaged) if damaged else np.inf

    if not trials:
        return {}
    sizes = np.reshape(list(ordered_map(size, product(_WEAK_ABOVE, trials), threads)), (-1, _TRIALS))
    return {
        kind: round(float(each), 3) if np.isfinite(each) else None
        for kind, each in zip(_WEAK_ABOVE, np.sort(sizes)[:, -2], strict=True)
    }


def advice(teaching: Teaching, width_px: float) -> Iterator[str]:
    """What would make the model better. `width_px` is that of the good tablets."""
    good = len(teaching.good_scores)
    if teaching.photos < _ENOUGH_PHOTOS:
        yield FEW_PHOTOS
    if teaching.flagged_good > max(1, _HIGH_FALSE_ALARMS * good):
        yield "Many good tablets would be flagged: show each face, lamp and table in at least two photos."
    weak = [
        kind for kind, size in teaching.smallest_caught.items() if size is None or size > _WEAK_ABOVE[kind]
    ]
    if not weak:
        return
    if width_px < _SMALL_WIDTH_PX:
        cure = f"move closer, so that a tablet is {_SMALL_WIDTH_PX} px wide (now {width_px:.0f})"
    elif good < _FEW_TABLETS:
        cure = f"photograph at least {_FEW_TABLETS} good tablets, on each face and at several angles"
    else:
        cure = "use one diffuse lamp and a plain table of another shade than the tablets"
    yield f"A small {' or '.join(weak)} can pass: {cure}."


def _extent(probe: Probe, damaged: Probe) -> float:
    """The greatest length of what was drawn, over the tablet's width."""
    assert probe.roi.detection is not None
    changed = np.argwhere((np.asarray(probe.image) != np.asarray(damaged.image)).any(axis=2))
    length_px = np.ptp(changed @ DIRECTIONS.T, axis=0).max() + 1 if len(changed) else 0
    return float(length_px / min(probe.roi.detection.window.width, probe.roi.detection.window.height))

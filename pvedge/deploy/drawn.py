"""Defects drawn on the user's own good tablets, so that there are scores on both sides of the threshold."""

from dataclasses import replace

import numpy as np

from pvedge.backends import Backend
from pvedge.deploy.cases import Case, Cases, score_crop, spread
from pvedge.imaging import Pixels
from pvedge.locating.crops import in_crop
from pvedge.synthetic import DEFECTS, damage_in_picture

_SEVERITIES = (1.0, 2.0, 3.0)
_FEWEST_DRAWN = len(DEFECTS)


def drawn_defects(cases: Cases, reference: Backend, most: int) -> list[Case]:
    """A defect on each of up to `most` good tablets. They grow until the validated model catches one."""
    good = spread(
        [case for case in cases.items if not case.defective and cases.verdict(case) == "normal"], most
    )
    drawn: list[Case] = []
    for severity in _SEVERITIES if good else ():
        for turn in range(max(len(good), _FEWEST_DRAWN)):
            case, kind = good[turn % len(good)], DEFECTS[turn % len(DEFECTS)]
            crop = _damaged(cases, case, kind, severity, np.random.default_rng(len(drawn)))
            name, score = f"{case.name} with a drawn {kind}", score_crop(reference, crop)
            drawn.append(
                replace(
                    case, name=name, number=cases.store.add(crop), score=score, defective=True, drawn=True
                )
            )
        if cases.of(drawn).count("defective"):
            break
    return drawn


def _damaged(cases: Cases, case: Case, kind: str, severity: float, rng: np.random.Generator) -> Pixels:
    crop, geometry = cases.store[case.number], cases.manifest.geometry
    assert case.roi and case.roi.detection
    window, size = case.roi.window(geometry), (geometry.width, geometry.height)
    return damage_in_picture(crop, in_crop(case.roi.detection.outline, window, size), kind, rng, severity)

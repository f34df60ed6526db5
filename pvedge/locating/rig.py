"""Locating on a fixed rig, by background subtraction. The segmenter runs only when that leaves a doubt."""

from collections.abc import Mapping

import numpy as np

from pvedge.errors import ModelError, PhotoError
from pvedge.imaging import Box, Photo
from pvedge.locating.detection import Detection
from pvedge.locating.locator import NO_PROPOSALS, Locator, detection_of
from pvedge.model import Model
from pvedge.model.rig import RIG_GRAPHS, Rig

_CURE = "put it back, or teach again"
_OTHER_LIGHT = f"the light, or the background's colour, has changed since the rig was taught: {_CURE}"
_MOVED = f"the camera has moved, or the background has changed, since the rig was taught: {_CURE}"


class RigLocator(Locator):
    """Finds what differs from a rig's background. Thread-safe."""

    def __init__(self, graphs: Mapping[str, bytes], rig: Rig, *, threads: int | None = None) -> None:
        if not set(graphs) >= set(RIG_GRAPHS):
            raise ModelError(f"a rig needs the graphs {', '.join(RIG_GRAPHS)}: make the model again")
        super().__init__(graphs, threads=threads)
        self.rig = rig

    def detect_with_light(self, photo: Photo) -> tuple[list[Detection], float]:
        """Every object in the rig's box, and the light as a multiple of the taught one.

        Whatever differs from the background and cannot be outlined comes last, with a confidence of 0.
        """
        rig = self.rig
        if (photo.width, photo.height) != rig.frame:
            raise PhotoError(
                f"the photo is {photo.width} x {photo.height} px and the rig was taught at "
                f"{rig.frame[0]} x {rig.frame[1]}: restore the camera's resolution, or teach again",
                "scale",
            )
        overview = photo.overview(rig.overview, rig.box)[None]
        for hinted in (False, True):
            hints = self._propose(photo, rig.box, declared=False)[0] if hinted else NO_PROPOSALS
            proposals, cells, light, _ = self._run(
                "rig", overview=overview, hints=hints, hinted=np.array([hinted], np.float32)
            )
            if not light.item():
                raise PhotoError(_OTHER_LIGHT, "light")
            if not (hinted or len(proposals)) and cells.size:
                continue
            rows = self.trace(photo, proposals, rig.box)
            unexplained, changed, doubt = self._run("residue", cells=cells, detections=rows)
            if not doubt.item():
                break
        if changed.item():
            raise PhotoError(_MOVED, "unexplained_object")
        found = [detection_of(row) for row in (*rows, *unexplained)]
        return _only_one(found, rig.region) if rig.region else found, light.item()


def _only_one(found: list[Detection], region: Box) -> list[Detection]:
    """The region's tablet, or nothing. Whatever reaches into the region counts."""
    x0, y0, x1, y1 = region
    inside = [
        each
        for each in found
        if each.box[0] < x1 and each.box[1] < y1 and each.box[2] > x0 and each.box[3] > y0
    ]
    if len(inside) > 1:
        raise PhotoError(
            "something else lies in the region beside the tablet: take it away", "unexplained_object"
        )
    return inside


def locator_of(model: Model, threads: int | None) -> Locator:
    """The locator that `model` was made with."""
    rig = model.manifest.rig
    return RigLocator(model.locator, rig, threads=threads) if rig else Locator(model.locator, threads=threads)

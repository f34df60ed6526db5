"""One tablet, drawn or cut out of a photograph, ready to be put in a scene."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pvedge.synthetic.fields import Bytes, Field

_TURNS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)


@dataclass(frozen=True, eq=False)
class Sprite:
    """A tablet seen from above in flat light, its long axis level."""

    rgba: Bytes
    gloss: float = 0.1
    translucency: float = 0.0
    thickness: float = 0.35
    """The side wall's height, as a share of the tablet's width."""
    defect: str | None = None
    defect_mask: Bytes | None = None
    intact_alpha: Bytes | None = None
    """The silhouette before a chip was taken out of it."""
    fragment: bool = False

    @property
    def length_px(self) -> int:
        """The length of the whole tablet: a fragment keeps the canvas of the tablet it came from."""
        return int(max(self.rgba.shape[:2]))

    @cached_property
    def hull(self) -> Field:
        """The outermost point in each of `DIRECTIONS`, from the canvas's middle."""
        solid = (self.rgba[..., 3] if self.intact_alpha is None else self.intact_alpha) > 127
        height, width = solid.shape
        rows = np.flatnonzero(solid.any(axis=1))
        x = np.concatenate([solid[rows].argmax(axis=1), width - solid[rows, ::-1].argmax(axis=1)])
        points: Field = np.stack([x - width / 2, np.tile(rows, 2) + (1 - height) / 2], axis=1)
        return np.asarray(points[(points @ DIRECTIONS.T).argmax(axis=0)])

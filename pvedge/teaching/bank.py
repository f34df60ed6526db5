"""What good tablets look like, zone by zone."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.modelfile import Geometry
from pvedge.teaching.coreset import representatives
from pvedge.teaching.features import STRIDE, Floats

_ZONES = 8
_ENTRIES = 384
_POOLED_SHARE = 0.2  # Of the mean covariance, added to each zone's own.
_RIDGE = 0.1  # Of the mean variance: a direction in which good tablets never vary must not weigh infinitely.


def zones(geometry: Geometry) -> NDArray[np.int64]:
    """The cells of each zone: rings of a round tablet, which lies at any angle; bands across a long one."""
    rows, columns = geometry.height // STRIDE, geometry.width // STRIDE
    y, x = np.mgrid[:rows, :columns]
    place = np.hypot(y - (rows - 1) / 2, x - (columns - 1) / 2) if rows == columns else x
    order = np.argsort(place, axis=None, kind="stable")
    slots = _ZONES * math.ceil(order.size / _ZONES)
    return order.take(np.linspace(0, order.size - 1, slots).round().astype(int)).reshape(_ZONES, -1)


@dataclass(frozen=True, eq=False)
class Bank:
    """What the graph compares a patch with. Each array is indexed by zone first."""

    centre: Floats
    whitening: Floats
    """The map under which a zone's good patches vary alike in every direction."""
    entries: Floats
    """Whitened good patches, one to a column, above a row of minus half their squared lengths."""

    @classmethod
    def of(cls, patches: Floats) -> "Bank":
        """From good patches, indexed by zone, patch and channel."""
        centre = patches.mean(axis=1, keepdims=True)
        centred = patches - centre
        covariance = (centred.swapaxes(1, 2) @ centred).astype(float) / patches.shape[1]
        covariance += _POOLED_SHARE * covariance.mean(axis=0)
        identity = np.eye(patches.shape[2])
        ridge = _RIDGE * (covariance * identity).sum(axis=2).mean(axis=1) + 1e-6
        root = np.linalg.cholesky(covariance + ridge[:, None, None] * identity)
        whitening = np.linalg.inv(root).swapaxes(1, 2).astype(np.float32, order="C")
        whitened = (each @ matrix for each, matrix in zip(centred, whitening, strict=True))
        entries = np.stack([representatives(white, _ENTRIES).T for white in whitened])
        halves = -0.5 * np.square(entries).sum(axis=1, keepdims=True)
        return cls(centre, whitening, np.concatenate([entries, halves], axis=1))

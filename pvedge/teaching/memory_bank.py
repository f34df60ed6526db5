"""The memory bank of good patches, after PatchCore (Roth et al., CVPR 2022).

Unlike PatchCore's, it has a coreset for each zone of the crop, and whitens the features first.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from pvedge.teaching.coreset import coreset
from pvedge.teaching.features import Features, Floats, Mask

_ENTRIES = 320
_POOLED_SHARE = 0.2  # Of the mean covariance, added to each zone's own.
_RIDGE = 0.1  # Of the mean variance: a direction in which good tablets never vary must not weigh infinitely.


@dataclass(frozen=True, eq=False)
class MemoryBank:
    """What the graph compares a tablet with. The first three arrays are indexed by zone first."""

    centre: Floats
    whitening: Floats
    """Per zone, the matrix that gives the good patches unit covariance."""
    patch_entries: Floats
    global_entries: Floats
    median_traits: Floats

    @classmethod
    def of(cls, features: Features, members: Mask) -> "MemoryBank":
        """From the `members` of a batch."""
        tablets = list(compress(features.tablets, members))
        patches = np.concatenate([each.patches for each in tablets], axis=1)
        centre = patches.mean(axis=1, keepdims=True)
        patches -= centre
        whitening = _whitening(patches)
        return cls(
            centre,
            whitening,
            np.stack([_entries(zone @ matrix) for zone, matrix in zip(patches, whitening, strict=True)]),
            _entries(np.concatenate([each.faces for each in tablets])),
            np.median([each.outputs["traits"][0] for each in tablets], axis=0),
        )


def _whitening(centred: Floats) -> Floats:
    covariance = (centred.swapaxes(1, 2) @ centred).astype(float) / centred.shape[1]
    covariance += _POOLED_SHARE * covariance.mean(axis=0)
    identity = np.eye(centred.shape[2])
    ridge = _RIDGE * (covariance * identity).sum(axis=2).mean(axis=1) + 1e-6
    root = np.linalg.cholesky(covariance + ridge[:, None, None] * identity)
    return np.linalg.inv(root).swapaxes(1, 2).astype(np.float32, order="C")


def _entries(points: Floats) -> Floats:
    """A coreset of `points`, one to a column. A last row of minus half their squared norms serves MatMul."""
    columns = coreset(points, _ENTRIES).T
    return np.concatenate([columns, -0.5 * np.square(columns).sum(axis=0, keepdims=True)])

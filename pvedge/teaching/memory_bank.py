"""The memory bank of good patches, after PatchCore (Roth et al., CVPR 2022), but of whitened features."""

from itertools import compress

import numpy as np

from pvedge._internal.spacing import evenly
from pvedge.teaching.coreset import coreset
from pvedge.teaching.features import STRIDES, Features, Floats, Mask

MemoryBank = dict[str, Floats]
"""What the graph compares a tablet with, by the name of the graph's input."""

_ENTRIES = 512
# Of the mean variance: a direction in which good tablets never vary must not weigh infinitely.
_RIDGE = 0.3


def memory_bank(features: Features, members: Mask) -> MemoryBank:
    """From the `members` of a batch."""
    tablets, bank = list(compress(features.tablets, members)), {}
    for level in STRIDES:
        patches = np.concatenate([each.patches[level] for each in tablets])
        centre = bank[f"{level}_centre"] = patches.mean(axis=0)
        patches -= centre
        whitening = bank[f"{level}_whitening"] = _whitening(patches)
        bank[f"{level}_entries"] = _columns(coreset(patches @ whitening, _ENTRIES))
    faces = np.concatenate([each.faces for each in tablets]) - bank["coarse_centre"]
    bank["face_entries"] = _columns(coreset(faces @ bank["coarse_whitening"], _ENTRIES))
    traits = [each.outputs["traits"].astype(np.float32) for each in tablets]
    bank["good_traits"] = np.concatenate(evenly(traits, _ENTRIES))
    return bank


def _whitening(centred: Floats) -> Floats:
    """The matrix that decorrelates the rows, and gives them a squared length of about 1."""
    covariance = (centred.T @ centred).astype(float) / len(centred)
    covariance += (_RIDGE * covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
    return np.linalg.inv(np.linalg.cholesky(covariance * len(covariance))).T.astype(np.float32, order="C")


def _columns(points: Floats) -> Floats:
    """One point to a column. A last row of minus half their squared norms serves MatMul."""
    return np.concatenate([points.T, -0.5 * np.square(points).sum(axis=1)[None]])

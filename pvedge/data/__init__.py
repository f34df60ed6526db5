"""Labelled photos as people keep them: class folders or a CSV, in a folder or a zip."""

from pvedge.data.dataset import Dataset, open_dataset
from pvedge.data.samples import DEFECTIVE, NORMAL, DatasetOptions, Sample, Split, Splits
from pvedge.data.splitting import separate_copies

__all__ = [
    "DEFECTIVE",
    "NORMAL",
    "Dataset",
    "DatasetOptions",
    "Sample",
    "Split",
    "Splits",
    "open_dataset",
    "separate_copies",
]

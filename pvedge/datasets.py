"""The public way to open a dataset of labelled photos."""

from pvedge.data import Dataset, DatasetOptions, Sample, Splits, open_dataset

__all__ = ["Dataset", "DatasetOptions", "Sample", "Splits", "open_dataset"]

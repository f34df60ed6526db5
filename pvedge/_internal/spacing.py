"""Evenly spaced subsampling of a sequence."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of the items, evenly spaced."""
    return [
        items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    ]

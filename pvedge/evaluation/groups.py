"""Results broken down by label, subfolder or a column of the CSV."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pvedge.data import Sample
from pvedge.errors import DatasetError
from pvedge.evaluation.observation import joined

LABEL = "label"
_MOST_VALUES = 50  # A column with more holds ids or remarks, and is shown only when asked for.


def groups_of(sample: Sample) -> Mapping[str, str]:
    return {LABEL: joined(sample.labels), **sample.groups}


def check_columns(asked: Sequence[str], samples: Sequence[Sample]) -> None:
    known = list(_values(samples))
    if unknown := [name for name in asked if name.casefold() not in map(str.casefold, known)]:
        raise DatasetError(
            f"the data has no column {unknown[0]!r} to break down by: choose {', '.join(known)}"
        )


def choose_columns(asked: Sequence[str], samples: Sequence[Sample]) -> tuple[str, ...]:
    """The columns `asked` for, and those that tell more than whether a photo is defective."""
    wanted = {name.casefold() for name in asked}
    told = [_partition([sample.defective for sample in samples])]
    chosen = []
    for name, values in _values(samples).items():
        partition = _partition(values)
        if name.casefold() in wanted or (1 < len(set(values)) <= _MOST_VALUES and partition not in told):
            chosen.append(name)
            told.append(partition)
    return tuple(chosen)


def _values(samples: Sequence[Sample]) -> dict[str, list[str]]:
    columns: defaultdict[str, list[str]] = defaultdict(lambda: [""] * len(samples))
    for index, sample in enumerate(samples):
        for name, value in groups_of(sample).items():
            columns[name][index] = value
    return columns


def _partition(values: Sequence[object]) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]

"""Which column of a CSV holds what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pvedge.data.names import Vocabulary, plain, split_named, words
from pvedge.data.samples import some
from pvedge.data.sheet import Row, is_record, names_photo
from pvedge.errors import DatasetError

# Headers without case, spaces or punctuation, the likeliest first.
_PATH = words(
    """path filepath imagepath imgpath photopath relativepath fullpath file filename imagefile imagename
    imagefilename image img photo picture name source"""
)
_FOLDER = words("folder directory dir")
_LABEL = words(
    """label labels groundtruth truth truelabel actual class classes classname classlabel category target
    status condition quality result verdict defect defects defecttype defectkind kind type
    qcresult inspectionresult passfail okng oknok choice"""
)
_SPLIT = words("split datasplit subset set partition dataset phase usage")
_TABLET = words(
    """tablet tabletid tabletno tabletnumber pill pillid capsule capsuleid specimen specimenid
    sampleid unitid"""
)
_YES = re.compile(r"1([.,]0+)?|x|y|yes|true|[✓✔]")
_NO = re.compile(r"0([.,]0+)?|n|no|false")


@dataclass(frozen=True)
class Columns:
    """Positions in a row. The class comes from `label`, or where there is none from yes/no `flags`."""

    header: Row
    path: int
    folder: int | None
    label: int | None
    flags: tuple[int, ...]
    other_labels: tuple[int, ...]  # They could have been the label too.
    split: int | None
    tablet: int | None


def cell(row: Row, column: int | None) -> str:
    return row.cells[column] if column is not None and column < len(row.cells) else ""


def heading(columns: Columns, column: int) -> str:
    return _without_hint(cell(columns.header, column))


def answer(text: str) -> bool | None:
    """A yes or a no; None for anything else, a blank too."""
    return True if _YES.fullmatch(plain(text)) else False if _NO.fullmatch(plain(text)) else None


def label_names(text: str, vocabulary: Vocabulary) -> list[str]:
    """The class names in a cell such as "chip; crack"."""
    if vocabulary.label(text) in (plain(text), "normal"):
        return [text]
    return [name for name in map(str.strip, re.split(r"[;,|+&\n]", text)) if name]


def find_columns(rows: Sequence[Row], vocabulary: Vocabulary, where: str) -> Columns:
    records = list(filter(is_record, rows))
    header = _header([row for row in rows if row.line < records[0].line], records[0])
    keys = [_key(name) for name in header.cells]
    values = [{cell(row, column) for row in records} - {""} for column in range(len(keys))]

    def named(synonyms: Iterable[str]) -> list[int]:
        return [column for word in synonyms for column, key in enumerate(keys) if key == word]

    yes_no = [column for column, seen in enumerate(values) if seen and None not in map(answer, seen)]
    classes = [column for column, name in enumerate(header.cells) if vocabulary.label(_without_hint(name))]
    flags = [column for column in yes_no if column in classes]
    candidates = [column for column in named(_LABEL) if values[column] and column not in flags]
    understood = [
        column
        for column in candidates
        if any(vocabulary.label(name) for text in values[column] for name in label_names(text, vocabulary))
    ]
    # "label" is the user's own word for it. Among the others, "class" may as well hold a product.
    likeliest = [column for column in candidates if keys[column] == "label"] + understood
    label = _first(likeliest if flags else likeliest + candidates + named(["label"]))
    if label is None and not classes:
        cure = f"rename one of {some(map(repr, header.cells))} to label" if keys else "put path,label on top"
        raise DatasetError(f"{where} has no label column: {cure}")
    path = _path_column(records[0], named(_PATH), where)
    used = [path, *(classes if label is None else [label])]
    if twice := [column for column in used if cell(header, column) and keys.count(keys[column]) > 1]:
        raise DatasetError(f"{where} has two columns {header.cells[twice[0]]!r}: keep one, and a photo a row")
    return Columns(
        header,
        path,
        folder=_first(named(_FOLDER)),
        label=label,
        flags=tuple(sorted({*yes_no, *classes} - set(named(_TABLET)))),
        other_labels=tuple(column for column in understood if column != label),
        split=_split_column(keys, values, named(_SPLIT)),
        tablet=_first(named(_TABLET)),
    )


def _first(columns: Iterable[int]) -> int | None:
    return next(iter(columns), None)


def _path_column(record: Row, named: Sequence[int], where: str) -> int:
    with_photos = [column for column, text in enumerate(record.cells) if names_photo(text)]
    path = _first(column for column in named if column in with_photos)
    if path is None and len(with_photos) > 1:
        raise DatasetError(
            f"{where}, line {record.line}: there are several photos; give each a row, or head its column path"
        )
    return with_photos[0] if path is None else path


def _split_column(keys: Sequence[str], values: Sequence[set[str]], named: Sequence[int]) -> int | None:
    """Under any heading, a column of train and test is one: passing it over would mix the two."""
    by_heading = [each for each in named if keys[each] == "split" or any(map(split_named, values[each]))]
    by_values = [each for each, seen in enumerate(values) if len(seen) > 1 and all(map(split_named, seen))]
    return _first(by_heading + by_values)


def _header(above: Sequence[Row], first: Row) -> Row:
    """The row above the records that has the most known headings, else the usual order of columns."""

    def headings(row: Row) -> int:
        return sum(_key(name) in _PATH + _LABEL for name in row.cells) if sum(map(bool, row.cells)) > 1 else 0

    if any(map(headings, above)):
        return max(reversed(above), key=headings)
    usual = ("path", "label", "split", "tablet")[: len(first.cells)]
    return Row(0, usual if not above and names_photo(first.cells[0]) else ())


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", plain(_without_hint(name)))


def _without_hint(name: str) -> str:
    """The heading in "Defective? (Y/N)". Other brackets, as in "label (predicted)", change its meaning."""
    return re.sub(r"\(\w+ ?/ ?\w+\)$", "", name).rstrip(" ?")

"""Which photos show the same tablet, as far as their paths tell.

Merging two tablets by mistake only makes a split coarser, while dividing one leaks it into validation.
So the patterns match generously.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pvedge.data.files import Parts
from pvedge.data.names import normalise_name

_MAX_PHOTOS_PER_TABLET = 24  # A larger group is a batch or a day, unless its name says "tablet".
_MIN_TABLETS = 4  # Fewer groups than this are not a numbering of tablets.
_IN = " in /"

_DATE = r"(?:19|20)\d\d[_.-]?[01]\d[_.-]?[0-3]\d"
_STRENGTH = r"[\d.]+[ _-]?(?:mg|mcg)"
_NAMED = re.compile(rf"(?<![^\W\d_])(?:tablet|tab|pill|capsule|specimen)[ _#-]?(?!{_DATE}|{_STRENGTH})\d+")
_VARIANT = re.compile(  # What file managers, Roboflow and augmentation scripts add to a name.
    r"(_(jpe?g|png)\.rf\.\w+|[ _-]+(copy|aug|augmented|rot|rotated|[hv]?flip|flipped)[ _-]?\d*)$"
)
_VIEW = re.compile(
    r"(.*\d)[ _.-]*(?:(?:front|back|top|bottom|side|left|right|obverse|reverse|view|face|angle|shot|cam)"
    r"[ _-]?(?:\d+|[a-z])?|[a-f])"
)
_TAKE = re.compile(r"(.*\d)(?:[ _.-]\d{1,2}| ?\(\d{1,2}\))")
# Messengers end a name with the seconds of a time, or with a photo's place in an album.
_SENT = re.compile(rf"kakaotalk_.*|.*{_DATE}\D+\d\d?[_.-]\d\d[_.-]\d\d")


def tablets_from_file_names(paths: Sequence[Parts]) -> dict[Parts, str]:
    """A tablet's name for each path like `tablet12_x.jpg`, `017_front.jpg` or `A17_2.jpg`."""
    tablets: dict[Parts, str] = {}
    takes: defaultdict[Parts, dict[Parts, str]] = defaultdict(dict)
    originals: defaultdict[Parts, list[Parts]] = defaultdict(list)
    for path in paths:
        stem = _original(normalise_name(path[-1].rpartition(".")[0])[:255])
        originals[(*path[:-1], stem)].append(path)
        if named := _NAMED.search(stem):
            tablets[path] = stem[: named.end()]
        elif view := _VIEW.fullmatch(stem):
            tablets[path] = view[1]
        elif (take := _TAKE.fullmatch(stem)) and not _SENT.fullmatch(stem):
            takes[path[:-1]][path] = take[1]
    for folder in takes.values():
        if is_numbering(folder.values()):
            tablets |= folder
    # A photo with no suffix belongs with its variants and views.
    taken = {(*path[:-1], tablet) for path, tablet in tablets.items()}
    for original, variants in originals.items():
        if len(variants) > 1 or original in taken:
            tablets |= {path: original[-1] for path in variants if path not in tablets}
    return tablets


def tablet_id(path: Parts) -> str:
    """The id of a tablet found at `path`. It names the folder too, since numbers restart in each."""
    return f"{path[-1]}{_IN}{'/'.join(path[:-1])}"


def own_name(tablet: str) -> str:
    """An id without its folder: one face of a tablet may lie under normal/, the other under defective/."""
    return tablet.partition(_IN)[0]


def is_guessed(tablet: str) -> bool:
    """Whether an id comes from a path, and not from a CSV's tablet column."""
    return _IN in tablet


def is_tablet_name(name: str) -> bool:
    return _NAMED.search(normalise_name(name)) is not None


def is_numbering(groups: Iterable[str]) -> bool:
    """Whether photos fall into groups as they would by tablet: many groups, all of them small."""
    sizes = Counter(groups)
    return len(sizes) >= _MIN_TABLETS and max(sizes.values()) <= _MAX_PHOTOS_PER_TABLET


def _original(stem: str) -> str:
    while (suffix := _VARIANT.search(stem)) and suffix.start():
        stem = stem[: suffix.start()]
    return stem

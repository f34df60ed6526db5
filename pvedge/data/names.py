"""What folder names and labels mean.

A name is understood only when every word in it is known: "edge chips" is a defect, while "no chips",
"chip reference" and "positive" raise an error that asks the user.
"""

import re
import shlex
import unicodedata
from collections.abc import Collection

from pvedge.data.samples import DEFECTIVE, NORMAL, DatasetOptions, Split, first_few
from pvedge.errors import DatasetError

MAX_CLASSES = 1000


def _phrases(text: str) -> frozenset[str]:
    return frozenset(" ".join(phrase.split()) for phrase in text.split(","))


_SPLITS: dict[Split, frozenset[str]] = {
    "train": _phrases("train, training"),
    "val": _phrases("val, valid, validation, validate, dev"),
    "test": _phrases("test, testing, eval, evaluation, holdout, hold out, held out"),
}
_NORMAL = _phrases(
    """normal, normals, good, ok, okay, intact, pass, passed, accept, accepted, acceptable, conforming,
    undamaged, flawless, no defect, no defects, nodefect, non defect, non defective, nondefective,
    not defective, defect free, defectfree, without defect, without defects"""
)
_DEFECTIVE = _phrases(
    """defective, defectives, defect, defects, defected, bad, ng, nok, not ok, notok, not good, no good,
    fail, failed, reject, rejects, rejected, faulty, damaged, abnormal, anomaly, anomalies, anomalous,
    nonconforming, non conforming, with defect, with defects"""
)
_KINDS = _phrases(
    """chip, chips, chipped, chipping, crack, cracks, cracked, cracking, broken, breakage, fracture,
    fractured, fragment, fragments, dirt, dirty, stain, stains, stained, spot, spots, speck, specks, scratch,
    scratches, scratched, dent, dents, dented, poke, squeeze, squeezed, crushed, contamination, contaminated,
    capping, capped, lamination, sticking, picking, mottling, mottled, peeling, twinning, erosion, eroded,
    abrasion, discoloration, discolouration, discolored, discoloured, deformed, deformation, misprint,
    hole, holes, bent, faulty, damage, damaged, defect, defects, defective, foreign"""
)
_KIND_DETAILS = _phrases(
    """small, large, minor, major, critical, severe, edge, corner, surface, coating, imprint, print, black,
    dark, color, colour, shape, size, particle, matter"""
)
# MVTec's names for defects of pills (pill_type is one). They count only beside other defect kinds.
_AMBIGUOUS_KINDS = _phrases("color, colour, combined, type")
_FILLER = _phrases(
    "tablet, tablets, pill, pills, capsule, capsules, images, photos, pictures, samples, set, data, is, has"
)
_MASKS = _phrases("ground truth, groundtruth, mask, masks")
# A lot, a tablet, a camera's own folder, a date or a view. A bare number could be a class.
_GROUP = re.compile(
    r"(lot|batch|run|day|week|shift|session|line|tray|cam|camera|phone|tablet|tab|pill|capsule|specimen)"
    r"( ?#?[a-z]{0,2} ?\d[\d ]*[a-z]?| [a-z])|dcim|\d{3} ?(apple|canon|nikon|msdcf|andro|media|fuji|pana)"
    r"|(19|20)\d\d[ .]?[01]\d[\d .]*|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|front|back|top|bottom|side|left|right|obverse|reverse"
)


def normalise_name(name: str) -> str:
    """A name without the differences that people do not see: case, spacing, Unicode form and width."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> list[str]:
    """The words of a name, in which spaces, underscores and hyphens are all one."""
    return re.findall(r"[^\s_-]+", normalise_name(name))


def _phrase(name: str) -> str:
    kept = [word for word in words(name) if word not in _FILLER]
    if len(kept) > 1 and kept[0].isdecimal() and not kept[1].startswith("defect"):
        del kept[0]  # "1_good" orders a folder; "0 defects" does not.
    return " ".join(kept)


def split_named(name: str) -> Split | None:
    phrase = _phrase(name)
    return next((split for split, phrases in _SPLITS.items() if phrase in phrases), None)


def is_mask_folder(name: str) -> bool:
    return _phrase(name) in _MASKS


def may_be_class(name: str) -> bool:
    """False for a folder name that is known to say nothing of its tablets' quality."""
    return bool(_phrase(name)) and not split_named(name) and not _GROUP.fullmatch(" ".join(words(name)))


class Vocabulary:
    """Turns names into labels: "normal", "defective", or a defect kind in lower case."""

    def __init__(self, options: DatasetOptions) -> None:
        self._declared = {normalise_name(name): NORMAL for name in options.normal}
        for name in options.defective:
            if self._declared.get(normalise_name(name)) == NORMAL or normalise_name(name) == NORMAL:
                raise DatasetError(f"{name!r} cannot be both normal and defective: drop one of the options")
            self._declared[normalise_name(name)] = (
                DEFECTIVE if _phrase(name) in _DEFECTIVE else normalise_name(name)
            )
        self._known: dict[str, str | None] = {}

    def label(self, name: str) -> str | None:
        """None when the name alone does not settle it."""
        if name not in self._known:
            self._known[name] = self._declared.get(normalise_name(name)) or _built_in_label(name)
        return self._known[name]

    def labels(self, names: Collection[str], where: str) -> dict[str, str]:
        """The label of each of a dataset's class names. Raises, with the options to give, on any doubt."""
        labels = {name: label for name in names if (label := self.label(name))}
        if set(labels.values()) - {NORMAL, DEFECTIVE}:
            among = [name for name in names if name not in labels and _phrase(name) in _AMBIGUOUS_KINDS]
            labels |= {name: normalise_name(name) for name in among}
        unknown = sorted({normalise_name(name) for name in names if name not in labels})
        if unknown:
            example = shlex.quote(unknown[0] if unknown[0].isprintable() else "NAME")
            raise DatasetError(
                f"cannot tell whether {first_few(map(repr, unknown), 12)} in {where} means normal or "
                f"defective: say so for each, as --normal {example} or --defective {example}, "
                "or take those photos out"
            )
        if len(set(labels.values())) > MAX_CLASSES:
            raise DatasetError(f"{where} is over the limit of {MAX_CLASSES} classes: join the rare ones")
        return labels


def _built_in_label(name: str) -> str | None:
    phrase = _phrase(name)
    if phrase in _NORMAL:
        return NORMAL
    if phrase in _DEFECTIVE:
        return DEFECTIVE
    # A number could be a count, as in "0 chips", so a kind holds none.
    significant = {word for word in words(name) if word not in _FILLER} - _KIND_DETAILS
    return normalise_name(name) if significant and significant <= _KINDS else None

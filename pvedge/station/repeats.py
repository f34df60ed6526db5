"""Knowing a frozen camera: a sensor's noise never gives the same picture twice."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from pvedge.results.result import Tablet


class Fingerprint(NamedTuple):
    """What a picture is known by."""

    sha256: str | None
    tablets_digest: str | None

    def repeats(self, before: "Fingerprint") -> bool:
        return any(mine and mine == theirs for mine, theirs in zip(self, before, strict=True))


def tablets_digest(tablets: Sequence[Tablet]) -> str | None:
    """Of every measurement, to the last bit. It knows the same pixels under new metadata, at no decoding.

    None where there is only a score to go by, which two parts may share if the model is INT8.
    """
    if not any(each.appearance or each.heat.min() < each.heat.max() for each in tablets):
        return None
    digest = hashlib.sha256()
    for each in tablets:
        digest.update(repr((each.box, each.score, each.appearance)).encode() + each.heat.tobytes())
    return digest.hexdigest()

"""What an inspection gives back."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvedge.decision import Verdict
from pvedge.imaging import Box, Source, Window


@dataclass(frozen=True, kw_only=True)
class Tablet:
    """One tablet's verdict. Positions are pixels of the upright photo."""

    box: Box
    score: float | None
    """None only if the model gave no finite score."""
    verdict: Verdict
    reason: str | None
    probabilities: dict[str, float] | None
    """By label, for a classifier."""
    window: Window = field(repr=False)
    """The part of the photo that was scored."""
    heat: NDArray[np.float32] = field(repr=False, compare=False)
    """Where the score comes from: a coarse grid over `window`, on the scale of the score."""
    outline: NDArray[np.float32] | None = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """The tablet as `--json` prints it."""
        fields = {"box": list(self.box), "score": self.score, "verdict": self.verdict, "reason": self.reason}
        return fields | ({"probabilities": self.probabilities} if self.probabilities else {})


@dataclass(frozen=True, kw_only=True)
class Result:
    """One photo's verdict: the worst of its tablets'. Only `normal` passes."""

    source: str
    verdict: Verdict
    reason: str | None
    tablets: tuple[Tablet, ...]
    model: str
    model_digest: str = field(repr=False)
    backend: str
    device: str
    elapsed_ms: float = field(compare=False)

    def to_json(self) -> dict[str, Any]:
        """The result as `--json` prints it."""
        tablets = [tablet.to_json() for tablet in self.tablets]
        return vars(self) | {"tablets": tablets, "elapsed_ms": round(self.elapsed_ms, 2)}


def source_name(source: Source) -> str:
    """A file's path, or what kind of thing was inspected."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{type(source).__name__}>"

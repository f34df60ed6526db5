"""What an inspection gives back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import Cause
from pvedge.imaging import Box, Window
from pvedge.locating.appearance import Appearance
from pvedge.locating.crops import hottest_point
from pvedge.results.decision import Verdict


@dataclass(frozen=True, kw_only=True)
class Tablet:
    """One tablet's verdict. Positions are pixels of the upright photo."""

    box: Box
    score: float | None
    """None only if the model gave no finite score."""
    verdict: Verdict
    cause: Cause | None
    reason: str | None
    probabilities: dict[str, float] | None
    """By label, for a classifier."""
    window: Window = field(repr=False)
    """The part of the photo that was scored."""
    heat: NDArray[np.float32] = field(repr=False, compare=False)
    """Where the score comes from: a coarse grid over `window`, on the scale of the score."""
    outline: NDArray[np.float32] | None = field(repr=False, compare=False)
    appearance: Appearance | None = field(default=None, repr=False, compare=False)
    """What a station watches for drift."""
    held: bool = field(default=False, repr=False)
    """Whether it is stopped whatever its `score`, so that no threshold would let it pass."""
    anomaly_score: float | None = None
    """From a classifier's good-only detector: how unlike the normal photos the tablet is."""

    @property
    def peak(self) -> tuple[float, float]:
        """The point of the photo where the heat is highest."""
        return hottest_point(self.heat, self.window)

    def to_json(self) -> dict[str, Any]:
        """The tablet as `--json` prints it."""
        fields: dict[str, Any] = {"box": list(self.box), "score": self.score, "verdict": self.verdict}
        fields |= {"cause": self.cause, "reason": self.reason}
        fields |= {} if self.anomaly_score is None else {"anomaly_score": self.anomaly_score}
        return fields | ({"probabilities": self.probabilities} if self.probabilities else {})


@dataclass(frozen=True, kw_only=True)
class Result:
    """One photo's verdict: the worst of its tablets'. Only `normal` passes."""

    source: str
    verdict: Verdict
    cause: Cause | None
    reason: str | None
    tablets: tuple[Tablet, ...]
    threshold: float
    model: str
    model_digest: str = field(repr=False)
    backend: str
    device: str
    elapsed_ms: float = field(compare=False)
    stages_ms: dict[str, float] = field(repr=False, compare=False)
    """The time spent to `read`, `locate`, `crop` and `score`."""

    def to_json(self) -> dict[str, Any]:
        """The result as `--json` prints it."""
        tablets = [tablet.to_json() for tablet in self.tablets]
        stages = {stage: round(ms, 2) for stage, ms in self.stages_ms.items()}
        return vars(self) | {"tablets": tablets, "elapsed_ms": round(self.elapsed_ms, 2), "stages_ms": stages}


@dataclass(frozen=True, kw_only=True)
class ScreenedTablet:
    """One tablet, compared with the rest of its batch."""

    box: Box
    score: float | None
    """None if the picture of it is too poor to compare; `reason` then says why."""
    outlier: bool
    reason: str | None
    window: Window = field(repr=False)
    heat: NDArray[np.float32] | None = field(repr=False, compare=False)
    outline: NDArray[np.float32] | None = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Screening:
    """One photo of a screened batch. It has no verdict: a batch can be all bad."""

    source: str
    tablets: tuple[ScreenedTablet, ...]
    reason: str | None
    """Why the photo gave no tablets."""
    threshold: float

    def to_json(self) -> dict[str, Any]:
        """The photo as `--json` prints it."""
        tablets = [
            {"box": list(each.box), "score": each.score, "outlier": each.outlier, "reason": each.reason}
            for each in self.tablets
        ]
        return vars(self) | {"tablets": tablets}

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
    """One tablet's verdict. Positions are pixels of the upright photo.

    Attributes:
        box: (x0, y0, x1, y1).
        score: From 0 to 1; None only if the model gave no finite score.
        verdict: "normal", "review", "retake" or "defective".
        cause: Why it is not normal, for programs.
        reason: The same, for people.
        probabilities: By label, for a classifier.
        window: The turned rectangle of the photo that was scored.
        heat: Where the score comes from: a coarse grid over `window`, on the scale of the score.
        outline: N x 2 points; None if nothing was found in a declared box.
        appearance: The brightness, sharpness and length that a station watches for drift.
        held: Whether it is stopped whatever its `score`, so that no threshold would let it pass.
        anomaly_score: From a classifier's good-only detector: how unlike the normal photos it is.
        length_mm: On a rig that was taught with `length_mm`, unless the tablet is cut or unclear.
        width_mm: Likewise.
    """

    box: Box
    score: float | None
    verdict: Verdict
    cause: Cause | None
    reason: str | None
    probabilities: dict[str, float] | None
    window: Window = field(repr=False)
    heat: NDArray[np.float32] = field(repr=False, compare=False)
    outline: NDArray[np.float32] | None = field(repr=False, compare=False)
    appearance: Appearance | None = field(default=None, repr=False, compare=False)
    held: bool = field(default=False, repr=False)
    anomaly_score: float | None = None
    length_mm: float | None = None
    width_mm: float | None = None

    @property
    def peak(self) -> tuple[float, float]:
        """The point of the photo where the heat is highest."""
        return hottest_point(self.heat, self.window)

    def to_json(self) -> dict[str, Any]:
        """Convert to plain values.

        Returns:
            The fields that `--json` prints.

        Example:
            >>> print(json.dumps(result.tablets[0].to_json()))
        """
        fields: dict[str, Any] = {"box": list(self.box), "score": self.score, "verdict": self.verdict}
        fields |= {"cause": self.cause, "reason": self.reason}
        fields |= {} if self.anomaly_score is None else {"anomaly_score": self.anomaly_score}
        fields |= {} if self.length_mm is None else {"length_mm": self.length_mm, "width_mm": self.width_mm}
        return fields | ({"probabilities": self.probabilities} if self.probabilities else {})


@dataclass(frozen=True, kw_only=True)
class Result:
    """One photo's verdict: the worst of its tablets'. Only `normal` passes.

    Attributes:
        source: The photo's path, or the type of what held it.
        verdict: "normal", "review", "retake" or "defective".
        cause: Why it is not normal, for programs.
        reason: The same, for people.
        tablets: In reading order.
        threshold: The score from which a tablet is defective.
        model: The model's path.
        model_digest: The SHA-256 of all in the model that decides a verdict.
        backend: What ran the model.
        device: Where it ran.
        elapsed_ms: From the file to the verdict.
        stages_ms: The part of that spent to `read`, `locate`, `crop` and `score`.
    """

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

    def to_json(self) -> dict[str, Any]:
        """Convert to plain values.

        Returns:
            The fields that `--json` prints.

        Example:
            >>> print(json.dumps(result.to_json()))
        """
        tablets = [tablet.to_json() for tablet in self.tablets]
        stages = {stage: round(ms, 2) for stage, ms in self.stages_ms.items()}
        return vars(self) | {"tablets": tablets, "elapsed_ms": round(self.elapsed_ms, 2), "stages_ms": stages}


@dataclass(frozen=True, kw_only=True)
class ScreenedTablet:
    """One tablet, compared with the rest of its batch.

    Attributes:
        box: (x0, y0, x1, y1).
        score: From 0 to 1; None if the picture of it is too poor to compare.
        outlier: Whether it is unlike the others.
        reason: Why it was not compared, or is an outlier whatever its score.
        window: The turned rectangle of the photo that was scored.
        heat: A coarse grid over `window`, on the scale of the score.
        outline: N x 2 points.
    """

    box: Box
    score: float | None
    outlier: bool
    reason: str | None
    window: Window = field(repr=False)
    heat: NDArray[np.float32] | None = field(repr=False, compare=False)
    outline: NDArray[np.float32] | None = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Screening:
    """One photo of a screened batch. It has no verdict: a batch can be all bad.

    Attributes:
        source: The photo's path, or the type of what held it.
        tablets: In reading order.
        reason: Why the photo gave no tablets.
        threshold: The score from which a tablet is an outlier.
    """

    source: str
    tablets: tuple[ScreenedTablet, ...]
    reason: str | None
    threshold: float

    def to_json(self) -> dict[str, Any]:
        """Convert to plain values.

        Returns:
            The fields that `--json` prints.

        Example:
            >>> print(json.dumps(screening.to_json()))
        """
        tablets = [
            {"box": list(each.box), "score": each.score, "outlier": each.outlier, "reason": each.reason}
            for each in self.tablets
        ]
        return vars(self) | {"tablets": tablets}

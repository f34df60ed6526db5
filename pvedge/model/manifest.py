"""The schema of `manifest.json`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pvedge.model.baseline import Baseline
from pvedge.model.evidence import Evidence, Migration
from pvedge.model.operating_range import OperatingRange
from pvedge.model.optimization import Optimization
from pvedge.model.rig import Rig
from pvedge.model.teaching import Teaching
from pvedge.model.training import Network, Rows, Training

Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
FORMAT_VERSION = 2

Precision = Literal["fp32", "fp16", "bf16", "int8"]
Role = Literal["trained", "validated", "taught", "calibrated", "thresholded"]
Side = Annotated[int, Meta(ge=16, le=2048)]


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on the locator's measures. A model stores its own, so new defaults cannot move its verdicts."""

    min_confidence: Share = 0.5
    min_length_px: Amount = 12.0
    min_sharpness: Amount = 40.0
    max_blur_px: Amount = 1.5
    """Blur of this deviation passes whatever the sharpness."""
    min_brightness: Share = 0.15
    max_blown_out: Share = 0.85
    max_fragment: Share = 0.4
    max_overlap: Share = 0.5

    def rows(self) -> Rows:
        """Names and texts, for a table: only a check that is off."""
        if self.max_fragment >= 1:
            yield "fragment check", "off: the good tablets look like pieces, so only the score catches one"


class Geometry(Struct, frozen=True, kw_only=True):
    """How a located tablet becomes the graph's input.

    `upright` frames the tablet's box as a person's crop would, and marks a model made from cropped photos.
    `stretched` lays the long axis level and fills the crop. `fitted` does so too, but keeps the proportions,
    and blacks out all that lies outside the tablet's outline.
    """

    width: Side
    height: Side
    framing: Literal["upright", "stretched", "fitted"]
    margin: Annotated[float, Meta(ge=0, le=50)]
    """Padding on every side, as a share of the tablet's length (`upright`) or of its width (the others)."""
    squareness: Share = 0.0
    """`upright` only: 0 hugs a long tablet, 1 frames it in a square."""
    rim: Share = 0.015
    """`fitted` only: how far beyond the outline the picture is kept, as a share of the crop's width."""


class Thresholds(Struct, frozen=True, kw_only=True):
    """A score from `defective` up is defective; one from `review` up to there is for a person to look at."""

    defective: float
    review: float
    origin: str

    def __post_init__(self) -> None:
        if not 0 <= self.review <= self.defective <= 1:
            raise ValueError("thresholds must satisfy 0 <= review <= defective <= 1")

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        yield (
            "thresholds",
            f"defective from {self.defective:.3f}, review from {self.review:.3f} ({self.origin})",
        )


PAPER_THRESHOLDS = Thresholds(defective=0.40, review=0.30, origin="the PharmaVision paper")


class Detector(Struct, frozen=True, kw_only=True):
    """A classifier's good-only detector. A tablet whose anomaly score reaches `threshold` is never normal."""

    geometry: Geometry
    threshold: Share
    good_tablets: int

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        learnt = f"learnt from {self.good_tablets:,} normal tablets"
        yield "product check", f"{learnt}; review from an anomaly score of {self.threshold:.3f}"


class SeenImage(Struct, frozen=True, kw_only=True):
    """A photo that shaped the model, and so cannot measure it."""

    sha256: str
    fingerprint: bytes
    role: Role
    labels: tuple[str, ...]


class Manifest(Struct, frozen=True, kw_only=True):
    """Everything about a model that is not a graph or a picture."""

    kind: Literal["trained", "taught"]
    labels: tuple[str, ...]
    """The names of the graph's `probabilities`, "normal" first; empty for a taught model."""
    geometry: Geometry
    thresholds: Thresholds
    limits: Limits
    precision: Precision
    """What the graph is run in. `bf16` is the FP32 graph on a backend that narrows it."""
    versions: dict[str, str]
    network: Network | None = None
    training: Training | None = None
    teaching: Teaching | None = None
    baseline: Baseline | None = None
    """None for an imported checkpoint, which comes without photos."""
    operating_range: OperatingRange | None = None
    detector: Detector | None = None
    rig: Rig | None = None
    backend: str | None = None
    """The backend that `optimize` chose, which `auto` then takes."""
    recheck_margin: Annotated[float, Meta(ge=0)] | None = None
    """For `bf16`: a score this near the review band, in log-odds, is computed again in FP32."""
    optimization: Optimization | None = None
    evidence: tuple[Evidence, ...] = ()
    migration: Migration | None = None
    seen: tuple[SeenImage, ...] = ()

    def __post_init__(self) -> None:
        if self.labels[:1] not in ((), ("normal",)) or len(set(self.labels)) < len(self.labels):
            raise ValueError("labels must differ from each other, and start with normal")


def library_versions(*distributions: str) -> dict[str, str]:
    """The installed versions of pvedge and of `distributions`."""
    from importlib.metadata import version

    return {name: version(name) for name in ("pvedge", *distributions)}

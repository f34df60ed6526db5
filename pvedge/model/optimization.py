"""What the gate found for an exported or optimised model. It holds no path, photo name or time."""

from typing import Literal

from msgspec import Struct

from pvedge.model.training import Rows


class Agreement(Struct, frozen=True, kw_only=True):
    """A variant against the model that it was made from, on tablets that calibration did not use."""

    source: Literal["photos", "stored crops"]
    tablets: int
    drawn: int
    """How many of the `tablets` are good ones again, with a defect drawn on."""
    flagged: int
    """How many of them the original calls `defective`."""
    changed: int
    """Verdicts that differ."""
    changed_at_most: float
    """The share of changed verdicts that so few tablets still leave possible, with 95% confidence."""
    max_drift: float
    drift_bound: float

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        if self.source == "stored crops":
            yield "checked on", f"only the model's {self.tablets} stored crops, and on no photo (see --data)"
        else:
            drawn = f", {self.drawn} with drawn defects" if self.drawn else ""
            unused = "tablets that calibration did not use"
            yield "checked on", f"{self.tablets:,} {unused}{drawn}; {self.flagged:,} come out defective"
        bound = f"so few show only that under {self.changed_at_most:.1%} change, with 95% confidence"
        yield "verdicts changed", f"{self.changed:,} of {self.tablets:,}; {bound}"
        yield "score drift", f"at most {self.max_drift:.2g}, of {self.drift_bound:g} allowed"


class Optimization(Struct, frozen=True, kw_only=True):
    """How the graph was made from the validated one, and how closely it follows it."""

    source_digest: str
    """The `Model.digest` that it was compared with."""
    recipe: str
    calibration_tablets: int
    """Those that set the ranges, chose the recipe or were fine-tuned on."""
    backend: str
    """What ran the variant in the gate."""
    device: str
    agreement: Agreement

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        calibrated = f"; calibrated on {self.calibration_tablets} tablets" if self.calibration_tablets else ""
        yield "recipe", self.recipe + calibrated
        yield "gate", f"passed against {self.source_digest[:12]}, with {self.backend} on {self.device}"
        yield from self.agreement.rows()

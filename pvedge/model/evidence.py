"""What `evaluate --record` stores. It holds no path, photo name or time, so a model can be handed on."""

from msgspec import Struct, field

from pvedge.model.training import Figure, Rows


class Tally(Struct, frozen=True, kw_only=True):
    """The verdicts on the photos of one class."""

    defective: int
    retake: int
    review: int
    normal: int

    @property
    def total(self) -> int:
        return self.defective + self.retake + self.review + self.normal

    def __str__(self) -> str:
        return f"{self.defective} defective, {self.retake} retake, {self.review} review, {self.normal} normal"


class Proof(Struct, frozen=True, kw_only=True):
    """What the tablets of one class prove. A tablet is an error if any of its photos is."""

    errors: int
    tablets: int
    at_most: float
    """The exact one-sided upper bound on the rate of errors."""
    confidence: float

    def __str__(self) -> str:
        if not self.tablets:
            return "not measured"
        bound = f"at most {self.at_most:.1%} with {100 * self.confidence:g}% confidence"
        return f"{self.errors:,} of {self.tablets:,} tablets, so {bound}"


class Evidence(Struct, frozen=True, kw_only=True):
    """One measurement on photos that the model had not seen."""

    digest: str
    """The `Model.digest` that was measured. A model with any other cannot hold this record."""
    data: str
    """The dataset's own name and its split, without the folders above it."""
    data_sha256: str
    """Of the measured photos' hashes and labels, whatever their names and order."""
    cropped: bool
    region: tuple[int, int, int, int] | None
    area: tuple[int, int, int, int] | None = None
    backend: str
    device: str
    versions: dict[str, str]
    defective_photos: Tally
    normal_photos: Tally
    left_out: int
    """Photos that the model had seen, or copies of them."""
    escape: Figure | None = None
    """Defective photos that came out `normal`. pvedge 0.1.0 stored neither this nor the next three."""
    false_alarm: Figure | None = None
    """Good photos that did not."""
    escape_tablets: Proof | None = None
    false_alarm_tablets: Proof | None = None
    recall: Figure | None
    """This and what follows are the paper's: positive is `score >= threshold`, and a retake is an error."""
    false_rejects: Figure | None
    auroc: Figure | None
    false_negative_tablets: Proof = field(name="missed_tablets")  # Its name in format 1.
    rejected_tablets: Proof

    def repeats(self, other: "Evidence") -> bool:
        """Whether both measure the same photos in the same way."""
        same = ("data_sha256", "cropped", "region", "area", "backend", "device")
        return all(getattr(self, name) == getattr(other, name) for name in same)

    def rows(self, title: str = "evidence") -> Rows:
        """Names and texts, for a table."""
        bad, good = self.defective_photos, self.normal_photos
        photos = bad.total + good.total
        view = " (cropped)" if self.cropped else f" (region {self.region})" if self.region else ""
        view += f" (area {self.area})" if self.area else ""
        yield title, f"{photos:,} unseen photos{view} of {self.data}; {self.backend} on {self.device}"
        yield "  escapes", _rate(self.escape, bad.normal, bad, "defective")
        if self.escape_tablets and bad.total:
            yield "    by tablet", str(self.escape_tablets)
        yield "  false alarms", _rate(self.false_alarm, good.total - good.normal, good, "good")
        if self.false_alarm_tablets and good.total:
            yield "    by tablet", str(self.false_alarm_tablets)
        yield "  the paper's metrics", "at the threshold; a retake is an error"
        yield "    recall", _paper(self.recall, "false negatives", self.false_negative_tablets)
        yield "    false rejects", _paper(self.false_rejects, "by tablet", self.rejected_tablets)
        yield "    AUROC", str(self.auroc or "not measured")


class Migration(Struct, frozen=True, kw_only=True):
    """The record of a model whose locator was replaced when its file, of an earlier format, was read."""

    source_format: int
    source_digest: str
    """The digest that the model had in that format, by which logs and gates of the time name it."""
    digest: str
    """The `Model.digest` with the new locator. A model with any other cannot hold `evidence`."""
    evidence: tuple[Evidence, ...] = ()
    """Measured with the earlier locator, so it proves nothing about this model."""

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        source = f"format {self.source_format} (digest {self.source_digest[:12]})"
        yield "locator", f"replaced: the model was made and tuned with that of {source}"

    def evidence_rows(self) -> Rows:
        """The earlier evidence, each record with its warning."""
        warning = f"measured with the locator of format {self.source_format}"
        for evidence in self.evidence:
            heading, *figures = evidence.rows("earlier evidence")
            yield heading
            yield "  out of date", f"{warning}: measure again with `pvedge evaluate --record`"
            yield from figures


def _rate(figure: Figure | None, errors: int, tally: Tally, label: str) -> str:
    if not tally.total:
        return "not measured"
    share = figure or f"{errors / tally.total:.1%}"
    return f"{share}: {errors:,} of {tally.total:,} {label} photos ({tally})"


def _paper(figure: Figure | None, errors: str, proof: Proof) -> str:
    return f"{figure}; {errors}: {proof}" if figure else "not measured"

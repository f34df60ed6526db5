"""What `evaluate --record` stores. It holds no path, photo name or time, so a model can be handed on."""

from msgspec import Struct

from pvedge.modelfile.training import Figure, Rows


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
    """One measurement on photos that the model had not seen. A retake counts as an error."""

    digest: str
    """The `Model.digest` that was measured. A model with any other cannot hold this record."""
    data: str
    """The dataset's own name and its split, without the folders above it."""
    data_sha256: str
    """Of the measured photos' hashes and labels, whatever their names and order."""
    cropped: bool
    region: tuple[int, int, int, int] | None
    backend: str
    device: str
    versions: dict[str, str]
    defective_photos: Tally
    normal_photos: Tally
    left_out: int
    """Photos that the model had seen, or copies of them."""
    recall: Figure | None
    false_rejects: Figure | None
    auroc: Figure | None
    missed_tablets: Proof
    rejected_tablets: Proof

    def repeats(self, other: "Evidence") -> bool:
        """Whether both measure the same photos in the same way."""
        same = ("data_sha256", "cropped", "region", "backend", "device")
        return all(getattr(self, name) == getattr(other, name) for name in same)

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        photos = self.defective_photos.total + self.normal_photos.total
        view = " (cropped)" if self.cropped else f" (region {self.region})" if self.region else ""
        yield "evidence", f"{photos:,} unseen photos{view} of {self.data}; {self.backend} on {self.device}"
        yield "  recall", _rate(self.recall, self.defective_photos)
        yield "  false rejects", _rate(self.false_rejects, self.normal_photos)
        yield "  AUROC", str(self.auroc or "not measured")
        yield "  defects missed", str(self.missed_tablets)
        yield "  good rejected", str(self.rejected_tablets)


def _rate(figure: Figure | None, tally: Tally) -> str:
    return f"{figure}; verdicts: {tally}" if figure else "not measured"

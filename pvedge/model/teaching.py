"""What the manifest records about a taught model."""

from msgspec import Struct, structs

from pvedge.model.training import Rows


class Teaching(Struct, frozen=True, kw_only=True):
    """The good tablets that a model learnt from, and what they say about its threshold."""

    good_scores: tuple[float, ...]
    """Each good tablet's score, with itself left out of the bank; ascending."""
    flagged_good: int
    """How many of those reach the review band."""
    left_out: int
    """Tablets that were unlike the others, or too poorly photographed."""
    defective_photos: int = 0
    defective_caught: int = 0
    """Of the `defective_photos`, those that did not come out `normal`."""

    def under(self, review: float) -> "Teaching":
        """The record for a review band that starts elsewhere."""
        flagged = sum(score >= review for score in self.good_scores)
        return structs.replace(self, flagged_good=flagged, defective_photos=0, defective_caught=0)

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        good = len(self.good_scores)
        yield "taught from", f"{good} good tablets" + (f"; {self.left_out} left out" if self.left_out else "")
        one_in = round((good + 1) / max(self.flagged_good, 1))
        rate = f"about 1 good tablet in {one_in} will be flagged{'' if self.flagged_good else ', or fewer'}"
        yield "false alarms", f"{rate}, in photos like these"
        if self.defective_photos:
            escaped = f"{self.defective_photos - self.defective_caught} of {self.defective_photos} defective"
            advice = "measure on others with `pvedge evaluate`"
            yield "escapes", f"{escaped} photos came out normal while the threshold was set; {advice}"
        else:
            yield "escapes", "unknown from good tablets alone: measure defective ones with `pvedge evaluate`"

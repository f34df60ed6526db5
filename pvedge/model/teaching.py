"""What the manifest records about a taught model."""

from msgspec import Struct, structs

from pvedge.model.training import Rows


class Teaching(Struct, frozen=True, kw_only=True):
    """The good tablets that a model learnt from, and what they say about its threshold."""

    good_scores: tuple[float, ...]
    """Each good tablet's score, with its photo left out of the bank; ascending."""
    flagged_good: int
    """How many of those reach the review band."""
    left_out: int
    """Tablets that were unlike the others, or too poorly photographed."""
    defective_photos: int = 0
    defective_caught: int = 0
    """Of the `defective_photos`, those that did not come out `normal`."""
    photos: int = 0
    """How many photos showed the good tablets; 0 in a model of format 1."""
    smallest_caught: dict[str, float | None] = {}
    """For each kind of drawn defect, the least length caught, over the tablet's width; None if none was."""

    def under(self, review: float) -> "Teaching":
        """The record for a review band that starts elsewhere."""
        flagged = sum(score >= review for score in self.good_scores)
        return structs.replace(
            self, flagged_good=flagged, defective_photos=0, defective_caught=0, smallest_caught={}
        )

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        good = len(self.good_scores)
        yield "taught from", f"{good} good tablets" + (f"; {self.left_out} left out" if self.left_out else "")
        rate = f"about 1 good tablet in {round((good + 1) / (self.flagged_good + 1))} will be flagged"
        like = (
            "in this photo's light; one photo says nothing of the next"
            if self.photos == 1
            else "in photos like these"
        )
        yield "false alarms", f"{rate}, {like}"
        if self.smallest_caught:
            sizes = (
                f"{kind} {size:.0%}" if size else f"no {kind}" for kind, size in self.smallest_caught.items()
            )
            yield "smallest caught", f"{', '.join(sizes)} (drawn; length over the tablet's width)"
        if self.defective_photos:
            escaped = f"{self.defective_photos - self.defective_caught} of {self.defective_photos} defective"
            advice = "measure on others with `pvedge evaluate`"
            yield "escapes", f"{escaped} photos came out normal while the threshold was set; {advice}"
        else:
            yield "escapes", "unknown from good tablets alone: measure defective ones with `pvedge evaluate`"

"""The pictures on which a model was proven. Outside them a tablet is `retake`."""

from typing import Annotated

from msgspec import Meta, Struct

from pvedge.model.training import Rows

Level = Annotated[float, Meta(ge=0)]

_SHOWN = {
    "length_px": ("size", " px long"),
    "brightness": ("brightness", ""),
    "red": ("red over green", ""),
    "blue": ("blue over green", ""),
    "sharpness": ("sharpness", ""),
    "focus_x": ("focus along x", ""),
    "focus_y": ("focus along y", ""),
    "grain": ("noise", " levels"),
    "blockiness": ("blockiness", ""),
}


class Bounds(Struct, frozen=True):
    """Both ends are inside. A `high` of None is no limit."""

    low: Level = 0.0
    high: Level | None = None

    def __contains__(self, value: float) -> bool:
        """False for NaN."""
        return self.low <= value and (self.high is None or value <= self.high)

    def __str__(self) -> str:
        low, high = (f"{end or 0:.{0 if (end or 0) >= 10 else 2}f}" for end in (self.low, self.high))
        return f"from {low}" if self.high is None else f"{low} to {high}" if self.low else f"up to {high}"


class OperatingRange(Struct, frozen=True, kw_only=True):
    """Bounds on the measures of a tablet's picture, by the measure's name."""

    bounds: dict[str, Bounds]
    usual: dict[str, Bounds]
    """How good tablets and their table look. It tells another tablet from another light.

    On a fixed rig it also has `length_px` and `rig_brightness`, to which every tablet is held.
    """
    colour: bool
    """Whether the model was made from colour pictures alone, and so cannot judge a mono one."""
    size_tolerance: Level
    """How far the natural logarithm of a tablet's length may lie from its neighbours'."""
    origin: str
    proven: tuple[str, ...] = ()
    """The strongest degradation of each kind that the model withstood."""

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        yield "operating range", self.origin
        yield "  pictures", "colour" if self.colour else "mono"
        for name, (title, unit) in _SHOWN.items():
            if name in self.bounds:
                yield f"  {title}", f"{self.bounds[name]}{unit}"
        if "length_px" in self.usual:
            yield "  good tablets", f"{self.usual['length_px']} px long"
        if self.proven:
            yield "  withstood", ", ".join(self.proven)

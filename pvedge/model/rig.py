"""What the manifest records about a fixed rig. Its background is in the locator's graphs."""

from typing import Annotated

from msgspec import Meta, Struct

from pvedge.model.training import Rows

RIG_GRAPHS = ("rig", "residue")

_Side = Annotated[int, Meta(ge=1)]
_Box = tuple[int, int, int, int]


class Rig(Struct, frozen=True, kw_only=True):
    """A camera and a background that never change. Sizes are a width and a height."""

    frame: tuple[_Side, _Side]
    area: _Box | None = None
    region: _Box | None = None
    overview: tuple[Annotated[int, Meta(ge=1, le=2048)], Annotated[int, Meta(ge=1, le=2048)]]
    """The size of the picture of `box` from which the background is subtracted."""
    length_px: Annotated[float, Meta(gt=0)]
    """The median of the good tablets."""
    length_mm: Annotated[float, Meta(gt=0)] | None = None
    """What the user says that length is."""
    shows_light: bool
    """Whether the background is bright enough to tell a dim lamp from a dark tablet."""

    def __post_init__(self) -> None:
        x0, y0, x1, y1 = self.box
        if (self.area and self.region) or not (
            0 <= x0 < x1 <= self.frame[0] and 0 <= y0 < y1 <= self.frame[1]
        ):
            raise ValueError("a rig has at most one area or region, which lies in its frame")

    @property
    def box(self) -> _Box:
        """The part of the frame that is watched."""
        return self.area or self.region or (0, 0, *self.frame)

    def millimetres(self, pixels: float) -> float | None:
        """A length on the surface, to a hundredth; None without `length_mm`."""
        return None if self.length_mm is None else round(pixels * self.length_mm / self.length_px, 2)

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        part = f", area {self.area}" if self.area else f", region {self.region}" if self.region else ""
        yield "fixed rig", f"frames of {self.frame[0]} x {self.frame[1]} px{part}"
        scale = (
            self.length_mm and f" = {self.length_mm:g} mm, so {self.length_px / self.length_mm:.2f} px a mm"
        )
        yield "  tablet", f"{self.length_px:.0f} px long{scale or ''}"

"""What the user says about the photos."""

from dataclasses import dataclass

from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import Box, Photo, Source, open_photo


@dataclass(frozen=True)
class PhotoOptions:
    """How photos are decoded, and where their tablets are. By default tablets may lie anywhere."""

    cropped: bool = False
    """The whole photo is one tablet."""
    region: Box | None = None
    """One tablet lies in this fixed box."""
    bit_depth: int | None = None
    """The bits that the camera fills in 16-bit pixels."""

    def __post_init__(self) -> None:
        if self.region is None:
            return
        if self.cropped:
            raise PvedgeError("cropped and region exclude each other: give one of them")
        try:
            x0, y0, x1, y1 = map(round, self.region)
        except (TypeError, ValueError, OverflowError):
            raise PvedgeError(f"region {self.region!r} is not a box: give four numbers of pixels") from None
        if not (0 <= x0 < x1 and 0 <= y0 < y1):
            raise PvedgeError(f"region {self.region} is not a box: give x0,y0,x1,y1 with x0 < x1 and y0 < y1")
        object.__setattr__(self, "region", (x0, y0, x1, y1))

    def box(self, photo: Photo) -> Box | None:
        """Give the box that is declared to hold one tablet.

        Args:
            photo: The decoded photo.

        Returns:
            The whole photo if `cropped`, else `region`.

        Raises:
            PhotoError: The region leaves the photo.

        Example:
            >>> options.box(options.open("tablet.png"))
        """
        if self.cropped:
            return (0, 0, photo.width, photo.height)
        if self.region and (self.region[2] > photo.width or self.region[3] > photo.height):
            raise PhotoError(
                f"region {self.region} leaves this {photo.width} x {photo.height} photo: check the camera",
                "scale",
            )
        return self.region

    @property
    def locates(self) -> bool:
        """Whether tablets are searched for in the whole photo."""
        return not self.cropped and self.region is None

    def open(self, source: Source) -> Photo:
        """Decode a photo at `bit_depth`.

        Args:
            source: A path, encoded bytes, a PIL image, an RGB array or a `Frame`.

        Returns:
            The photo, which `Inspector.inspect_with` also takes.

        Raises:
            PhotoError: It cannot be read.

        Example:
            >>> photo = pvedge.PhotoOptions(bit_depth=12).open("frame.tif")
        """
        return open_photo(source, bit_depth=self.bit_depth)

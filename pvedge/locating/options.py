"""What the user says about the photos."""

from dataclasses import dataclass, replace

from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import Box, Photo, Source, open_photo
from pvedge.model.rig import Rig


@dataclass(frozen=True)
class PhotoOptions:
    """How photos are decoded, and where their tablets are. By default tablets may lie anywhere."""

    cropped: bool = False
    """The whole photo is one tablet."""
    region: Box | None = None
    """One tablet lies in this fixed box."""
    bit_depth: int | None = None
    """The bits that the camera fills in 16-bit pixels."""
    area: Box | None = None
    """Tablets are searched for in this box alone."""

    def __post_init__(self) -> None:
        given = {"cropped": self.cropped, "region": self.region is not None, "area": self.area is not None}
        if len(names := [name for name, is_given in given.items() if is_given]) > 1:
            raise PvedgeError(f"{' and '.join(names)} exclude each other: give one of them")
        for name in ("region", "area"):
            if given[name]:
                object.__setattr__(self, name, _checked_box(name, getattr(self, name)))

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
        return _inside(photo, "region", self.region)

    def searched(self, photo: Photo) -> Box | None:
        """Give the box to which the search is limited.

        Args:
            photo: The decoded photo.

        Returns:
            `area`.

        Raises:
            PhotoError: The area leaves the photo.

        Example:
            >>> options.searched(options.open("tray.png"))
        """
        return _inside(photo, "area", self.area)

    @property
    def locates(self) -> bool:
        """Whether tablets are searched for, in the whole photo or in `area`."""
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


def on_rig(options: PhotoOptions, rig: Rig | None) -> PhotoOptions:
    """`options` with the rig's own area or region. Raises `PvedgeError` if they name another."""
    if rig is None:
        return options
    if options.cropped or options.region not in (None, rig.region) or options.area not in (None, rig.area):
        given = "--cropped" if options.cropped else "--region" if options.region else "--area"
        taught = (
            f"the {'area' if rig.area else 'region'} {rig.box}"
            if rig.area or rig.region
            else "the whole frame"
        )
        raise PvedgeError(f"this model's rig watches {taught}: drop {given}, or make the model again with it")
    return replace(options, region=rig.region, area=rig.area)


def _checked_box(name: str, box: Box) -> Box:
    try:
        x0, y0, x1, y1 = map(round, box)
    except (TypeError, ValueError, OverflowError):
        raise PvedgeError(f"{name} {box!r} is not a box: give four numbers of pixels") from None
    if not (0 <= x0 < x1 and 0 <= y0 < y1):
        raise PvedgeError(f"{name} {box} is not a box: give x0,y0,x1,y1 with x0 < x1 and y0 < y1")
    return x0, y0, x1, y1


def _inside(photo: Photo, name: str, box: Box | None) -> Box | None:
    if box and (box[2] > photo.width or box[3] > photo.height):
        raise PhotoError(
            f"{name} {box} leaves this {photo.width} x {photo.height} photo: check the camera", "scale"
        )
    return box

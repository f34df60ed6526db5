"""The work on one part that runs on a worker thread: inspecting, hashing and encoding its picture."""

from dataclasses import dataclass

from pvedge.errors import PhotoError, PictureCause, PvedgeError, first_line
from pvedge.imaging.depth import check_bit_depth
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions, on_rig
from pvedge.results.result import Result
from pvedge.station.parts import Content, Part, Unreadable
from pvedge.station.pictures import picture_of


@dataclass(frozen=True, eq=False)
class Inspection:
    result: Result
    sha256: str | None
    picture: bytes | None = None
    failed: bool = False
    """The inspection raised an exception: a fault of the station, not of the picture."""


@dataclass(frozen=True)
class PartInspector:
    inspector: Inspector
    options: PhotoOptions
    expect: int | None
    keeps_pictures: bool

    def __post_init__(self) -> None:
        check_bit_depth(self.options.bit_depth)
        on_rig(self.options, self.inspector.manifest.rig)  # A conflict would make every part a fault.
        if self.expect is not None and self.expect < 1:
            raise PvedgeError(f"cannot expect {self.expect} tablets: give 1 or more")

    def __call__(self, part: Part) -> Inspection | None:
        """Inspect `part`. None if it is a file that is still being written."""
        failed = False
        try:
            result = self._inspect(part.content)
        except Exception as error:  # Every part must get a record, whatever went wrong.
            result, failed = self.retake("fault", f"the inspection failed ({first_line(error)})"), True
        if not result.tablets and part.unfinished and not self._decodes(part.content) and part.unfinished():
            return None
        picture = self.picture(part) if result.verdict != "normal" else None
        return Inspection(result, part.sha256(), picture, failed)

    def picture(self, part: Part) -> bytes | None:
        return picture_of(part.content, self.options) if self.keeps_pictures else None

    def retake(self, cause: PictureCause, reason: str) -> Result:
        """The result for a part that was not inspected."""
        inspector = self.inspector
        return Result(
            source="",
            verdict="retake",
            cause=cause,
            reason=reason,
            tablets=(),
            threshold=inspector.manifest.thresholds.defective,
            model=inspector.name,
            model_digest=inspector.digest,
            backend=inspector.backend.name,
            device=inspector.backend.device,
            elapsed_ms=0.0,
            stages_ms={},
        )

    def _inspect(self, content: Content) -> Result:
        if isinstance(content, Unreadable):
            return self.retake("unreadable", content.reason)
        return self.inspector.inspect_with(content, self.options, self.expect)

    def _decodes(self, content: Content) -> bool:
        try:
            return not isinstance(content, Unreadable) and bool(self.options.open(content))
        except PhotoError:
            return False

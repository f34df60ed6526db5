"""The real sets of the data folder, and what is true of their photos."""

from dataclasses import dataclass
from pathlib import Path

from pvedge.imaging import find_photos

PRODUCTS = ("capsules", "speckled-pills", "hazelnuts", "fryum")
"""The sets with good and defective photos of one product."""

# Model-labelled, from the pictures.
_RIG_COUNTS = {
    "candle": 4,
    "capsules": 20,
    "cashew": 1,
    "chewinggum": 1,
    "macaroni1": 4,
    "macaroni2": 4,
    "pipefryum": 1,
}
_OTHERS_FROM_A_SET = 20


@dataclass(frozen=True)
class DataSplit:
    """One split of the data folder. A set that is not split serves as both."""

    root: Path
    split: str

    def photos(self, *parts: str) -> list[Path]:
        folder = self.root.joinpath(*parts)
        return list(find_photos([folder])) if folder.is_dir() else []

    def labelled(self, product: str, label: str) -> list[Path]:
        return self.photos(product, self.split, label)

    def others(self, product: str) -> list[Path]:
        """Real photos of anything but `product`: a few of each set, others for test than for val."""
        sets = [self.labelled(each, "normal") for each in PRODUCTS if each != product]
        sets += [self.photos("tabletop-pills", self.split), self.photos("phone-pills", "images", self.split)]
        unsplit: list[tuple[str, ...]] = [("nlm-tablets",), ("white-tray",)]
        unsplit += [("objects", each.name) for each in sorted((self.root / "objects").iterdir())]
        sets += [self.photos(*parts)[self.split == "test" :: 2] for parts in unsplit]
        return [path for photos in sets for path in some(photos, _OTHERS_FROM_A_SET)]

    def counted(self) -> dict[str, dict[Path, int]]:
        """For the sets that have no defect labels: how many tablets each photo shows."""
        return {
            "tabletop-pills": self._yolo("tabletop-pills", self.split, "images"),
            "phone-pills": self._yolo("phone-pills", "images", self.split),
            "white-tray": {path: int(path.name.split("_")[1]) for path in self.photos("white-tray")},
            "objects/rig-samples": {
                path: _RIG_COUNTS[path.name.split("-")[0]] for path in self.photos("objects", "rig-samples")
            },
            "nlm-tablets": dict.fromkeys(some(self.photos("nlm-tablets")[self.split == "test" :: 2], 100), 2),
            "photos": dict.fromkeys(self.photos("photos"), 0),
        }

    def _yolo(self, *parts: str) -> dict[Path, int]:
        labels = self.root.joinpath(*("labels" if part == "images" else part for part in parts))
        return {
            path: len((labels / f"{path.stem}.txt").read_text(encoding="utf-8").strip().splitlines())
            for path in self.photos(*parts)
        }


def some(photos: list[Path], most: int) -> list[Path]:
    """At most that many, evenly spaced."""
    count = min(most, len(photos))
    return [photos[index * len(photos) // count] for index in range(count)]

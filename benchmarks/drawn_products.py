"""Photos of real NLM tablet faces, with drawn surfaces, light and defects."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from export.locator import nlm
from pvedge import synthetic
from pvedge.synthetic import Light, Scene, Sprite

RIG_TABLE = "cloth"
TABLES = ("plain", "paper", "wood", "cloth", "steel", "stone")


@dataclass(frozen=True)
class RealProduct:
    """Both faces of one product. Every photo of it shows the same two real faces."""

    name: str
    faces: list[Sprite]

    def photo(self, seed: int, *, varied: bool, defect: str | None = None, table: str = RIG_TABLE) -> Scene:
        """Either face at any angle: on a rig's `table`, or with table, lamp and distance `varied`."""
        rng = np.random.default_rng(seed)
        face = self.faces[seed % 2]
        aspect = face.rgba.shape[1] / face.rgba.shape[0]
        length_px = 140 * aspect**0.5 * (rng.uniform(0.85, 1.15) if varied else 1)
        light = Light(rng.uniform(0, 360), rng.uniform(0.1, 0.5), relief=rng.uniform(0.05, 0.18))
        scene = synthetic.tablet_photo(
            face,
            seed,
            defect=defect,
            severity=rng.uniform(0.5, 1),
            surface=str(rng.choice(TABLES)) if varied else table,
            size=(400, 400),
            length_px=length_px,
            light=light if varied else None,
        )
        gain = rng.uniform(0.75, 1.1) * rng.uniform(0.97, 1.03, 3) if varied else np.ones(3)
        return Scene(
            scene.image.convert("RGB", tuple(np.c_[np.diag(gain), np.zeros(3)].ravel())), scene.tablets
        )


def products(data: Path, split: str) -> Iterator[RealProduct]:
    """The products of a split that cut out cleanly, in a fixed random order."""
    pictures = {"-".join(path.name.split("-")[:2]): path for path in nlm.pictures(data, split)}
    for name in np.random.default_rng(0).permutation(sorted(pictures)):
        if faces := nlm.cut_out(pictures[name]):
            yield RealProduct(name, faces)

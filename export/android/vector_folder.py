"""The folder of reference vectors: `vectors.json`, and the files that it names."""

import hashlib
import json
import math
import shutil
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pvedge.imaging import Pixels
from pvedge.locating.detection import Detection
from pvedge.model import Model, save_model

Vector = dict[str, Any]


@dataclass(frozen=True)
class VectorFolder:
    """`picture`, `model` and `copy` give the name by which `vectors.json` refers to their file."""

    root: Path
    _numbers: Iterator[int] = field(default_factory=count)

    def picture(self, pixels: Pixels) -> str:
        name = f"{hashlib.sha256(pixels.tobytes()).hexdigest()[:16]}.png"
        Image.fromarray(pixels).save(self.root / name, compress_level=1)
        return name

    def model(self, model: Model) -> str:
        name = f"{next(self._numbers)}-{model.manifest.kind}.pvedge"
        save_model(model, self.root / name)
        return name

    def copy(self, path: Path) -> str:
        return shutil.copyfile(path, self.root / f"{next(self._numbers)}-{path.name}").name

    def write(self, vectors: Vector) -> None:
        (self.root / "vectors.json").write_text(json.dumps(_plain(vectors)), encoding="utf-8")


def _plain(value: object) -> object:
    """Numbers that are not finite become text, since JSON has none."""
    if isinstance(value, Detection):
        return _plain(asdict(value) | {"window": astuple(value.window)})
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value

"""Models and photos whose scores a test sets: a real graph reads them off a swatch in a corner."""

import csv
import hashlib
import itertools
from functools import cache

import numpy as np
import onnx
from PIL import Image

from pvedge.imaging import open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.locating import embedded_graphs
from pvedge.model import (
    PAPER_THRESHOLDS,
    Geometry,
    Limits,
    Manifest,
    Model,
    SeenImage,
    SelfTest,
    save_model,
)
from pvedge.model.training import Network
from pvedge.synthetic import PRODUCTS, tablet_photo

FULL = 250  # The level of a swatch that reads 1.
_SIDE, _SWATCH = 128, 12
_PROBABILITIES = {
    "plain": "probabilities = Concat <axis = 1> (good, red)",
    "kinds": """chip = Mul (red, green)  stain = Sub (red, chip)
        probabilities = Concat <axis = 1> (good, chip, stain)""",
    "multi": "probabilities = Concat <axis = 1> (good, green, blue)",
}
_seeds = itertools.count()


def write_model(path, *, head="plain", second=False, seen=(), thresholds=PAPER_THRESHOLDS, max_fragment=1):
    """Red is the score. `seen` holds (photo, role, label). The `second` model reads the other swatch.

    With a `max_fragment` of 0, every tablet is a fragment.
    """
    column = 31 if second else 0
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        swatch (uint8[N, 32, 32, 3] crops)
        => (float[N] score, float[N, 32, 32] heat, float[N, K] probabilities)
        <float full = {{{FULL}}}, float one = {{1}}, int64 top = {{0}}, int64 column = {{{column}}}> {{
            levels = Cast <to = 1> (crops)
            shares = Div (levels, full)
            row = Gather <axis = 1> (shares, top)
            colour = Gather <axis = 1> (row, column)
            red, green, blue = Split <axis = 1> (colour)
            score = ReduceMean <axes = [1], keepdims = 0> (red)
            heat = ReduceMean <axes = [3], keepdims = 0> (shares)
            good = Sub (one, red)
            {_PROBABILITIES[head]}
        }}""")
    manifest = Manifest(
        kind="trained",
        labels=("normal", "defective") if head == "plain" else ("normal", "chip", "stain"),
        geometry=Geometry(width=32, height=32, framing="upright", margin=0.1),
        thresholds=thresholds,
        limits=Limits(
            min_confidence=0, min_sharpness=0, max_blown_out=1, min_brightness=0, max_fragment=max_fragment
        ),
        precision="fp32",
        versions={},
        network=Network(
            architecture="swatch", mean=(0, 0, 0), std=(1, 1, 1), origin="none", multi_label=head == "multi"
        ),
        seen=tuple(_seen(*each) for each in seen),
    )
    self_test = SelfTest(np.zeros((1, 32, 32, 3), np.uint8), (0.0,))
    save_model(Model(manifest, graph.SerializeToString(), embedded_graphs(), self_test, b"weights"), path)
    return path


def write_photo(path, score, *, second=0.0, chip=0.0, stain=0.0):
    """A tablet that no other photo shows. A score of None writes a file that cannot be read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    seed = next(_seeds)
    if score is None:
        path.write_bytes(b"\xff\xd8 half a photo %d" % seed)
        return path
    pixels = _tablet(seed % 8).copy()
    marks = np.random.default_rng(seed).integers(20, 90, (1, 16, 1), dtype=np.uint8)
    pixels[-_SWATCH:] = marks.repeat(_SIDE // 16, axis=1)
    pixels[:_SWATCH, :_SWATCH] = np.round(FULL * np.array([score, chip, stain]))
    pixels[:_SWATCH, -_SWATCH:] = round(FULL * second), 0, 0
    Image.fromarray(pixels).save(path, compress_level=1)
    return path


def write_folders(root, **scores):
    """Class folders, as `normal=[0.1, 0.2]`."""
    for label, values in scores.items():
        for number, score in enumerate(values):
            write_photo(root / label / f"{label}{number}.png", score)
    return root


def write_table(root, rows):
    """A CSV dataset. Of each row's keys, those that `write_photo` takes make the photo."""
    columns = []
    for number, row in enumerate(rows):
        row = {"path": f"photo{number}.png", **row}
        looks = {key: row.pop(key) for key in ("second", "chip", "stain") if key in row}
        write_photo(root / row["path"], row.pop("score"), **looks)
        columns.append(row)
    with (root / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(columns[0]))
        writer.writeheader()
        writer.writerows(columns)
    return root / "labels.csv"


@cache
def _tablet(seed):
    return tablet_photo(PRODUCTS["round"], seed, size=(_SIDE, _SIDE), length_px=76).pixels


def _seen(path, role, label):
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return SeenImage(sha256=sha256, fingerprint=fingerprint(open_photo(path)), role=role, labels=(label,))

from pathlib import Path

import numpy as np

from pvedge import Inspector, annotate
from pvedge.results.annotation import picture_stems
from pvedge.results.annotation.marks import COLOURS
from tests.photos import photo


def test_the_picture_shows_the_verdict_and_heats_the_defect(taught_model):
    scene = photo(0, "speck", size=(640, 480), angle_deg=40)
    result = Inspector(taught_model).inspect(scene.image)
    picture = np.asarray(annotate(scene.image, result)).astype(int)
    assert tuple(picture[0, 0]) == COLOURS["defective"]
    drawn = scene.tablets[0]
    x, y = (np.argwhere(drawn.defect_mask).mean(axis=0)[::-1] + drawn.origin).astype(int)
    assert picture[-480:][y, x, 0] > scene.pixels[y, x, 0] + 60


def test_no_two_photos_share_a_picture_and_none_leaves_the_folder(tmp_path):
    photos = [Path("a/1.jpg"), Path("a/1.png"), Path("b/1.jpg"), Path("../1.jpg")]
    stems = picture_stems(photos, tmp_path)
    assert len(set(stems)) == 4
    assert all(stem.resolve().is_relative_to(tmp_path.resolve()) for stem in stems)

"""When a product's own shape turns the fragment check off."""

from dataclasses import replace
from itertools import cycle

import pytest

import pvedge
from pvedge.data.loader import Loader
from pvedge.locating import Locator
from tests.rig_photos import good_frames, write_frames


@pytest.fixture
def chances(monkeypatch):
    """Sets the chances of being a fragment that the locator gives, in turn."""
    detect = Locator.detect

    def give(*values):
        turns = cycle(values)
        monkeypatch.setattr(
            Locator, "detect", lambda *args: [replace(each, fragment=next(turns)) for each in detect(*args)]
        )

    return give


@pytest.mark.parametrize(("values", "limit"), [((0.15,), 0.4), ((0.25,), 1), ((0.9, 0, 0), 0.4)])
def test_the_check_is_off_only_if_most_good_tablets_come_near_the_limit(chances, values, limit):
    chances(*values)
    assert Loader(threads=1).for_product(good_frames(6)).limits.max_fragment == limit


def test_a_model_says_that_the_check_is_off(chances, tmp_path):
    chances(0.9)
    pvedge.teach(write_frames(tmp_path / "good", good_frames(6)), tmp_path / "m.pvedge", threads=1)
    assert dict(pvedge.describe(tmp_path / "m.pvedge").rows())["fragment check"].startswith("off")


@pytest.mark.parametrize(("values", "broken"), [((0.9,), False), ((0.9, 0), True)])
def test_screening_takes_pieces_for_the_product_only_if_nearly_all_are(chances, values, broken):
    chances(*values)
    tablets = [each for photo in pvedge.screen(good_frames(12), threads=1) for each in photo.tablets]
    assert any(each.reason == "a broken piece" for each in tablets) == broken

"""Model files of each released format. They are never made again: every later release must open them."""

import json
import zipfile
from pathlib import Path

import msgspec
import pytest

import pvedge
from pvedge.model import load_model

FORMATS = Path(__file__).parents[1] / "formats"
RECORDED = json.loads((FORMATS / "models.json").read_text(encoding="utf-8"))


def holds(loaded, stored):
    if isinstance(stored, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


@pytest.mark.parametrize("name", RECORDED)
def test_a_released_model_opens_whole(name):
    model = load_model(FORMATS / name)
    with zipfile.ZipFile(FORMATS / name) as archive:
        stored = json.loads(archive.read("manifest.json"))
    for key in ("format_version", "members", "self_test_scores"):  # Checked at load, and not kept here.
        del stored[key]
    loaded = json.loads(msgspec.json.encode(model.manifest))
    assert holds(loaded["migration"]["evidence"], stored.pop("evidence"))
    assert holds(loaded, stored)
    assert model.manifest.migration.source_digest == RECORDED[name]["digest"]


@pytest.mark.parametrize("name", RECORDED)
def test_a_released_model_gives_the_verdicts_that_it_gave(name):
    with pvedge.Inspector(FORMATS / name) as inspector:
        tablets = inspector.inspect(FORMATS / "tray.jpg").tablets
    for tablet, recorded in zip(tablets, RECORDED[name]["tablets"], strict=True):
        assert tablet.verdict == recorded["verdict"]
        assert tablet.score == pytest.approx(recorded["score"], abs=0.03)
        assert tablet.box == pytest.approx(recorded["box"], abs=1)

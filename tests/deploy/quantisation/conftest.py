import pytest

from pvedge.deploy.cases import Case, Cases
from pvedge.imaging.store import crop_store
from pvedge.model import PAPER_THRESHOLDS, Geometry, Limits, Manifest
from tests.deploy.quantisation.graphs import SIDE, scores


@pytest.fixture
def no_cases(tmp_path):
    """An empty set of tablets, of a model with the paper's thresholds."""
    geometry = Geometry(width=SIDE, height=SIDE, framing="stretched", margin=0)
    fields = {"thresholds": PAPER_THRESHOLDS, "limits": Limits(), "precision": "fp32", "versions": {}}
    with crop_store(tmp_path / "model", (SIDE, SIDE)) as store:
        yield Cases(Manifest(kind="trained", labels=(), geometry=geometry, **fields), store)


@pytest.fixture
def cases_of(no_cases):
    """The tablets of a graph and its crops."""

    def make(graph, crops):
        pairs = zip(crops, scores(graph, crops).tolist(), strict=True)
        return no_cases.of(Case("tablet", no_cases.store.add(crop), score) for crop, score in pairs)

    return make

import pytest

from pvedge.deploy.tablets import ScoredTablet, TabletSet
from pvedge.imaging.store import crop_store
from pvedge.model import PAPER_THRESHOLDS, Geometry, Limits, Manifest
from tests.deploy.quantisation.graphs import SIDE, scores


@pytest.fixture
def no_tablets(tmp_path):
    """An empty set of tablets, of a model with the paper's thresholds."""
    geometry = Geometry(width=SIDE, height=SIDE, framing="stretched", margin=0)
    fields = {"thresholds": PAPER_THRESHOLDS, "limits": Limits(), "precision": "fp32", "versions": {}}
    with crop_store(tmp_path / "model", (SIDE, SIDE)) as store:
        yield TabletSet(Manifest(kind="trained", labels=(), geometry=geometry, **fields), store)


@pytest.fixture
def tablets_of(no_tablets):
    """The tablets of a graph and its crops."""

    def make(graph, crops):
        pairs = zip(crops, scores(graph, crops).tolist(), strict=True)
        return no_tablets.with_items(
            ScoredTablet("tablet", no_tablets.store.add(crop), score) for crop, score in pairs
        )

    return make

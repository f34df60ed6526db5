import numpy as np
import pytest

from pvedge._internal.parallel import core_limit, ordered_map
from pvedge.backends import open_backend
from pvedge.backends.session_pool import SessionPool
from tests.backends.models import needs, varied_crops, with_manifest


@pytest.fixture
def eight_cores(monkeypatch):
    for module in ("pvedge._internal.parallel", "pvedge.backends.session_pool"):
        monkeypatch.setattr(f"{module}.usable_cores", lambda: 8)


@pytest.mark.usefixtures("eight_cores")
def test_a_run_takes_no_more_threads_than_its_share_and_each_session_is_loaded_once():
    loads = []
    pool = SessionPool(lambda threads: loads.append(threads) or threads, 6)
    assert (pool.current(), loads) == (6, [6])
    with core_limit(4):
        assert pool.current() == 3
    assert set(ordered_map(lambda _: pool.current(), range(20), 4)) == {1}
    assert loads == [6, 3, 1]


@pytest.mark.usefixtures("eight_cores")
def test_more_threads_than_cores_are_given_to_whoever_asks():
    assert SessionPool(int, 16).current() == 16


@pytest.mark.parametrize(
    ("name", "precision"), [("onnxruntime", "fp32"), ("openvino", "fp32"), ("openvino", "bf16")]
)
@pytest.mark.parametrize("kind", ["trained", "taught"])
def test_workers_get_the_scores_of_a_caller_with_every_core(name, precision, kind, request):
    needs(name)
    model = with_manifest(request.getfixturevalue(kind), precision=precision)
    backend, crops = open_backend(model, name, threads=2, self_test=False), varied_crops(model, 4)[:, None]
    alone = [backend.run(crop).score for crop in crops]
    np.testing.assert_allclose([each.score for each in ordered_map(backend.run, crops, 2)], alone, atol=1e-6)

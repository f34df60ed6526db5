"""What only a stand-in GPU can be made to show. `test_tensor_rt_stand_in` runs this file."""

import gc
import tempfile
from contextlib import closing

import numpy as np
import pytest

from pvedge.backends import Variant, obstacle, open_backend, variants
from pvedge.backends.tensor_rt import engine_bytes
from pvedge.backends.tensor_rt.building import EngineBuilder
from pvedge.backends.tensor_rt.cuda import Gpu
from pvedge.errors import BackendError
from tests.backends.models import varied_crops
from tests.backends.stand_in import tensorrt
from tests.backends.stand_in.driver import DRIVER, OUT_OF_MEMORY
from tests.backends.stand_in.tensorrt import STATE

NO_DEVICE = 100


@pytest.fixture(autouse=True)
def _everything_is_freed(tmp_path, monkeypatch):
    monkeypatch.setenv("PVEDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    STATE.builds.clear()
    yield
    STATE.failing.clear()
    DRIVER.failing.clear()
    gc.collect()
    assert not DRIVER.live
    assert DRIVER.retained == 0


def opened(model):
    return closing(open_backend(model, "tensorrt"))


def test_a_warm_run_is_one_launch_and_one_wait_on_one_stream(taught):
    with opened(taught) as backend:
        DRIVER.calls.clear()
        backend.run(taught.self_test.crops[:1])
        assert DRIVER.calls == dict.fromkeys(
            ("cuCtxPushCurrent", "cuGraphLaunch", "cuStreamSynchronize", "cuCtxPopCurrent"), 1
        )
        assert [kind for kind, _ in DRIVER.live].count("stream") == 1
        assert backend.info.device == "cuda:0 (Orin)"


def test_the_host_programs_context_stays_current(taught):
    DRIVER.contexts.append(0xBEEF)
    with opened(taught) as backend:
        assert DRIVER.contexts == [0xBEEF]
        backend.run(varied_crops(taught, 2))
        assert DRIVER.contexts == [0xBEEF]
    engine_bytes(taught)
    assert DRIVER.contexts.pop() == 0xBEEF


def test_a_backend_that_is_never_closed_frees_the_gpu(taught):
    backend = open_backend(taught, "tensorrt")
    assert DRIVER.live
    del backend
    assert not DRIVER.live


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [(tensorrt, "__version__", "10.7.0"), (DRIVER, "name", b"Thor"), (DRIVER, "multiprocessors", 16)],
    ids=["version", "name", "size"],
)
def test_another_tensorrt_or_gpu_gets_its_own_engine_and_timings(taught, monkeypatch, owner, name, value):
    first = engine_bytes(taught)
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        assert engine_bytes(taught) != first
    assert engine_bytes(taught) == first
    assert STATE.builds == [b"", b""]


def test_another_graph_gets_its_own_engine_and_the_timings_so_far(taught, trained):
    assert engine_bytes(taught) != engine_bytes(trained)
    assert [bool(timings) for timings in STATE.builds] == [False, True]


def test_a_timing_cache_that_tensorrt_refuses_is_started_afresh(taught):
    with closing(Gpu()) as gpu, gpu.current():
        assert EngineBuilder(tensorrt, taught.graph).run(b"from another driver")[0]
    assert STATE.builds == [b""]


def test_a_cached_engine_that_tensorrt_refuses_is_rebuilt(taught, caplog):
    engine_bytes(taught)
    STATE.failing.add("deserialize")
    with opened(taught):
        assert len(STATE.builds) == 2
    assert "deserialize went wrong" in caplog.text


def test_it_runs_where_nothing_can_be_written(taught, tmp_path, monkeypatch, caplog):
    (tmp_path / "cache").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "cache"))
    with opened(taught):
        assert "set PVEDGE_CACHE" in caplog.text


def test_an_engine_that_cannot_be_captured_still_runs(taught, caplog):
    STATE.failing.add("capture")
    with opened(taught) as backend:
        assert backend.run(taught.self_test.crops).score == pytest.approx(taught.self_test.scores, abs=1e-4)
    assert "without a CUDA graph" in caplog.text


@pytest.mark.parametrize("step", ["build", "deserialize", "context", "execute"])
def test_a_tensorrt_failure_is_one_line_with_its_cause(taught, step):
    STATE.failing.add(step)
    with pytest.raises(BackendError, match=f"Error Code 1: {step} went wrong"):
        open_backend(taught, "tensorrt")


@pytest.mark.parametrize(
    "function",
    ["cuDevicePrimaryCtxRetain", "cuStreamCreate", "cuMemAlloc", "cuMemHostAlloc", "cuGraphLaunch"],
)
def test_a_cuda_failure_is_an_error_by_name_and_a_warning_from_auto(taught, function, caplog):
    DRIVER.failing[function] = OUT_OF_MEMORY
    message = f"{function} failed with CUDA_ERROR_OUT_OF_MEMORY"
    with pytest.raises(BackendError, match=message):
        open_backend(taught, "tensorrt")
    assert open_backend(taught).info.name == "onnxruntime"
    assert message in caplog.text


def test_a_launch_that_does_nothing_never_repeats_the_last_score(taught, monkeypatch):
    with opened(taught) as backend:
        monkeypatch.setattr(DRIVER, "cuGraphLaunch", lambda *_: None)
        assert np.isnan(backend.run(taught.self_test.crops[:1]).score).all()


def test_no_gpu_and_an_old_tensorrt_are_obstacles(monkeypatch):
    monkeypatch.setattr(tensorrt, "__version__", "8.6.2")
    assert "8.6.2 is older than 10.3" in obstacle("tensorrt")
    DRIVER.failing["cuInit"] = NO_DEVICE
    assert "CUDA_ERROR_NO_DEVICE" in obstacle("tensorrt")


def test_optimize_is_offered_each_precision(taught):
    assert [variant for variant in variants(taught) if variant.backend == "tensorrt"] == [
        Variant("tensorrt", "fp32", None, needs_weights=False),
        Variant("tensorrt", "fp16", None, needs_weights=False),
        Variant("tensorrt", "int8", "tensorrt", needs_weights=False),
    ]

"""The `tensorrt` backend on a GPU. `test_tensor_rt_stand_in` runs these too, which proves only the logic."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from pvedge.backends import open_backend
from pvedge.backends.tensor_rt import engine_bytes
from pvedge.errors import BackendError
from tests.backends.models import in_precision, needs, varied_crops

PYCUDA_PROGRAM = """
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda

import pvedge

numbers = np.arange(1000, dtype=np.float32)
memory = cuda.to_device(numbers)

def check_the_host():
    assert cuda.Context.get_current() == pycuda.autoinit.context
    assert np.array_equal(cuda.from_device_like(memory, numbers), numbers)

with pvedge.Inspector(sys.argv[1], "onnxruntime") as inspector:
    crop = np.load(sys.argv[2])
    expected = inspector.inspect(crop, cropped=True).tablets[0].score
with pvedge.Inspector(sys.argv[1], "tensorrt") as inspector, ThreadPoolExecutor(1) as other_thread:
    check_the_host()
    elsewhere = other_thread.submit(inspector.inspect, crop, cropped=True).result()
    for result in (elsewhere, inspector.inspect(crop, cropped=True)):
        assert abs(result.tablets[0].score - expected) < 1e-3
        check_the_host()
check_the_host()
"""


@pytest.fixture(autouse=True)
def _gpu():
    needs("tensorrt")


def scores(model, name="tensorrt"):
    with closing(open_backend(model, name)) as backend:
        return backend.run(model.self_test.crops).score


def cached_file(model):
    engine = engine_bytes(model)
    files = Path(os.environ["PVEDGE_CACHE"]).rglob("*.engine")
    return next(file for file in files if file.read_bytes() == engine)


def test_auto_announces_the_first_build_and_the_next_start_is_silent(trained, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PVEDGE_CACHE", str(tmp_path))
    with closing(open_backend(trained)) as backend:
        assert backend.info.name == "tensorrt"
    assert "takes minutes" in caplog.messages[0]
    assert str(cached_file(trained)) in caplog.messages[1]
    assert len(list(tmp_path.rglob("*.timing"))) == 1
    caplog.clear()
    scores(trained, "auto")
    assert not caplog.messages


def test_a_damaged_engine_is_rebuilt_before_tensorrt_sees_it(trained, caplog):
    file = cached_file(trained)
    file.write_bytes(file.read_bytes()[:-100])
    caplog.clear()
    assert scores(trained) == pytest.approx(trained.self_test.scores, abs=1e-3)
    assert caplog.messages[0].startswith("Building")


@pytest.mark.parametrize("kind", ["trained", "taught"])
def test_every_batch_size_is_captured_as_a_cuda_graph(kind, request, caplog):
    model = request.getfixturevalue(kind)
    with closing(open_backend(model, "tensorrt")) as backend:
        for count in range(1, 9):
            assert len(backend.run(varied_crops(model, count)).score) == count
    assert "without a CUDA graph" not in caplog.text


def test_a_cpu_recipe_graph_is_refused_by_name_and_passed_over_by_auto(trained, caplog):
    model = in_precision(trained, "int8", "cpu")
    with pytest.raises(BackendError, match="quantised for a CPU"):
        open_backend(model, "tensorrt")
    assert open_backend(model).info.name == "onnxruntime"
    assert "quantised for a CPU" in caplog.text
    assert "Building" not in caplog.text


def test_it_may_be_opened_run_and_closed_on_three_threads(trained):
    def on_a_new_thread(function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments).result()

    backend = on_a_new_thread(open_backend, trained, "tensorrt")
    outputs = on_a_new_thread(backend.run, trained.self_test.crops)
    on_a_new_thread(backend.close)
    assert outputs.score == pytest.approx(trained.self_test.scores, abs=1e-3)


def test_it_runs_inside_a_pycuda_program(trained, model_file, tmp_path):
    pytest.importorskip("pycuda")
    np.save(tmp_path / "crop.npy", trained.self_test.crops[0])
    command = [sys.executable, "-c", PYCUDA_PROGRAM, model_file("trained"), tmp_path / "crop.npy"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_trtexec_runs_the_cached_engine(trained):
    trtexec = shutil.which("trtexec") or shutil.which("/usr/src/tensorrt/bin/trtexec")
    if not trtexec:
        pytest.skip("trtexec is not installed")
    shape = "x".join(map(str, trained.self_test.crops[:1].shape))
    command = [trtexec, f"--loadEngine={cached_file(trained)}", f"--shapes=crops:{shape}", "--duration=1"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout

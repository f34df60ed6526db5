import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import pvedge
from pvedge.backends import (
    BACKENDS,
    SELF_TEST_TOLERANCE,
    Variant,
    load_for_backend,
    obstacle,
    open_backend,
    variants,
)
from pvedge.errors import BackendError
from pvedge.model import Thresholds, save_model
from tests.backends.models import in_precision, needs, with_manifest, with_scores

ON_TORCH = [name for name, spec in BACKENDS.items() if spec.needs_weights]


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr("pvedge.backends.opening.AUTO_ORDER", ("onnxruntime",))


def test_auto_takes_the_recorded_backend_without_a_word(taught, caplog):
    needs("openvino")
    assert open_backend(with_manifest(taught, backend="openvino")).info.name == "openvino"
    assert not caplog.records


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize(("precision", "running"), [("int8", "int8"), ("fp16", "fp16"), ("bf16", "fp32")])
def test_auto_says_so_when_the_recorded_backend_is_absent(taught, precision, running, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "openvino", None)
    info = open_backend(with_manifest(in_precision(taught, precision), backend="openvino")).info
    assert (info.name, info.precision) == ("onnxruntime", running)
    (message,) = caplog.messages
    assert message.startswith(f"Using onnxruntime in {running}")
    assert "pip install '.[openvino]'" in message


@pytest.mark.usefixtures("no_gpu")
def test_a_backend_recorded_by_a_later_version_is_passed_over(taught, caplog):
    assert open_backend(with_manifest(taught, backend="hailo")).info.name == "onnxruntime"
    assert "no backend named 'hailo'" in caplog.text


def test_auto_raises_when_no_backend_passes_the_self_test(taught):
    with pytest.raises(BackendError, match="onnxruntime fails the model's self-test"):
        open_backend(with_scores(taught, np.add(taught.self_test.scores, 0.1)))


def test_auto_on_a_cpu_imports_no_other_runtime(model_file):
    if obstacle("tensorrt") is None:
        pytest.skip("TensorRT is the first choice here")
    program = "import sys, pvedge; pvedge.Inspector(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", program, model_file("trained")], text=True
    ).split()
    assert "onnxruntime" in modules
    assert not {"torch", "openvino", "tensorrt", "onnx"} & set(modules)


def test_weights_are_loaded_only_for_a_backend_that_runs_them(trained, model_file, tmp_path):
    assert load_for_backend(model_file("trained"), "auto").weights is None
    save_model(with_manifest(trained, backend="torch"), tmp_path / "model.pvedge")
    assert load_for_backend(tmp_path / "model.pvedge", "openvino").weights is None
    with pvedge.Inspector(tmp_path / "model.pvedge") as inspector:
        assert inspector.backend.name == "torch"


@pytest.mark.parametrize("name", BACKENDS)
def test_a_named_backend_works_or_raises(name, trained):
    if reason := obstacle(name):
        with pytest.raises(BackendError) as caught:
            open_backend(trained, name)
        assert str(caught.value) == reason
    else:
        assert open_backend(trained, name, threads=1).info.name == name


def test_a_runtime_that_is_installed_but_broken_is_an_obstacle(tmp_path, monkeypatch):
    (tmp_path / "openvino.py").write_text(
        "raise ImportError('libopenvino.so: cannot open shared object file')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("openvino", "pvedge.backends.open_vino"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    assert "libopenvino.so" in obstacle("openvino")


@pytest.mark.parametrize("name", ON_TORCH)
def test_a_model_without_weights_is_told_why_it_cannot_run_on_torch(name, taught, trained):
    assert "a taught model is an ONNX graph" in obstacle(name, taught)
    assert "the file that `pvedge train` wrote" in obstacle(name, replace(trained, weights=None))


@pytest.mark.parametrize("name", [*ON_TORCH, "onnxruntime-cuda"])
def test_a_backend_never_runs_a_model_at_a_precision_that_it_lacks(name, trained):
    with pytest.raises(BackendError, match="this model is int8; choose tensorrt, onnxruntime, openvino"):
        open_backend(with_manifest(trained, precision="int8"), name)


def test_every_variant_on_offer_opens_at_its_precision(taught):
    offered = variants(taught)
    assert Variant("onnxruntime", "int8", "cpu", needs_weights=False) in offered
    for variant in offered:
        info = open_backend(
            in_precision(taught, variant.precision, variant.int8_recipe), variant.backend
        ).info
        assert (info.name, info.precision) == (variant.backend, variant.precision)


@pytest.mark.parametrize("precision", SELF_TEST_TOLERANCE)
class TestSelfTest:
    @staticmethod
    def opens(model, precision, drift, defective=1.0, review=0.0):
        """Whether it opens if the first crop's stored score is `drift` tolerances above the real one."""
        scores = list(model.self_test.scores)
        scores[0] += drift * SELF_TEST_TOLERANCE[precision]
        thresholds = Thresholds(defective=defective, review=review, origin="a test")
        model = with_manifest(with_scores(model, scores), precision=precision, thresholds=thresholds)
        try:
            open_backend(model, "onnxruntime", threads=1)
        except BackendError as error:
            assert "self-test" in str(error)
            return False
        return True

    def test_the_tolerance_follows_the_precision(self, taught, precision):
        opened = [self.opens(taught, precision, drift) for drift in (0.9, -0.9, 1.1, -1.1, np.nan)]
        assert opened == [True, True, False, False, False]

    @pytest.mark.parametrize("threshold", ["defective", "review"])
    def test_a_verdict_may_change_only_by_rounding(self, taught, precision, threshold):
        between = {threshold: taught.self_test.scores[0] + 0.05 * SELF_TEST_TOLERANCE[precision]}
        assert self.opens(taught, precision, 0.1, **between)
        assert not self.opens(taught, precision, 0.5, **between)

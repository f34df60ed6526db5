import os
import subprocess
import sys

import numpy as np
import pytest

from pvedge.backends import open_backend
from pvedge.backends.precision import recheck_range
from pvedge.model import Thresholds
from tests.backends.models import in_precision, needs, varied_crops, with_manifest

# The hook refuses the connection that it reports, so this test sends nothing even when it fails.
PROGRAM = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request", "os.fork"):
        print(event, flush=True)
        raise OSError(event)

sys.addaudithook(refuse)
import pvedge

pvedge.Inspector(sys.argv[1], "openvino").close()
import openvino

print(callable(openvino.convert_model), [name for name in sys.modules if "openvino_telemetry" in name])
"""


@pytest.fixture(autouse=True)
def _installed():
    needs("openvino")


def test_nothing_is_sent_or_written_and_the_host_keeps_the_whole_package(model_file, tmp_path):
    environment = {**os.environ, "HOME": str(tmp_path)}
    environment.pop("CI", None)  # OpenVINO would hold its telemetry back by itself.
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, model_file("taught")], env=environment)
    assert output.strip() == b"True []"
    assert not list(tmp_path.glob("intel"))


def test_it_uses_bf16_only_for_a_bf16_model(taught):
    crops = varied_crops(taught)
    fp32 = open_backend(taught, "onnxruntime", threads=1).run(crops).heat
    for precision in ("fp32", "bf16"):
        backend = open_backend(in_precision(taught, precision), "openvino", threads=1)
        rounded = np.abs(backend.run(crops).heat - fp32).max() > 2e-4
        assert rounded == (backend.info.precision == "bf16")


def test_a_bf16_model_runs_in_fp32_on_a_cpu_without_it_and_says_so(taught, monkeypatch, caplog):
    monkeypatch.setattr("pvedge.backends.open_vino.OpenVinoBackend.accelerates", lambda *_: False)
    backend = open_backend(with_manifest(taught, precision="bf16", backend="openvino"), threads=1)
    assert (backend.info.name, backend.info.precision) == ("openvino", "fp32")
    assert backend.run(taught.self_test.crops).score == pytest.approx(taught.self_test.scores, abs=1e-4)
    assert "openvino in fp32" in caplog.text


def test_a_bf16_score_near_a_threshold_is_that_of_fp32_and_the_others_are_not(taught):
    crops = varied_crops(taught)

    def run(model):
        return open_backend(model, "openvino", threads=1, self_test=False).run(crops)

    fp32, bf16 = run(taught), run(with_manifest(taught, precision="bf16"))
    if np.array_equal(fp32.heat, bf16.heat):
        pytest.skip("this CPU has no bf16")
    middle = float(bf16.score.max())
    thresholds = Thresholds(defective=middle, review=middle, origin="a test")
    both = run(with_manifest(taught, precision="bf16", thresholds=thresholds, recheck_margin=0.01))
    low, high = recheck_range(thresholds, 0.01)
    near = (low <= bf16.score) & (bf16.score <= high)
    assert near.any() and not near.all()
    assert np.array_equal(both.score, np.where(near, fp32.score, bf16.score))
    assert np.array_equal(both.heat, np.where(near[:, None, None], fp32.heat, bf16.heat))

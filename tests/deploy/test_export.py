import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import pvedge
from pvedge.backends import obstacle
from pvedge.deploy import candidates
from pvedge.deploy.quantisation.trunk import Initializers
from pvedge.deploy.targets import TARGETS
from pvedge.errors import GateError
from pvedge.model import load_model
from tests.backends.nvidia import build_without_gpu

PRECISIONS = ("fp32", "fp16", "int8")


@pytest.fixture(scope="module")
def int8_model(trained_model, dataset, tmp_path_factory):
    """Exported from a model that holds evidence."""
    folder = tmp_path_factory.mktemp("int8")
    source = folder / "source.pvedge"
    source.write_bytes(trained_model.read_bytes())
    pvedge.evaluate(source, dataset, record=True, threads=1)
    assert load_model(source).manifest.evidence
    return pvedge.export_model(
        source, "onnx", folder / "int8.pvedge", precision="int8", data=dataset, threads=1
    ).path


@pytest.mark.parametrize("to", TARGETS)
def test_every_target_exports_without_photos_and_says_so(to, trained_model, tmp_path, run_cli):
    run = run_cli("export", trained_model, "--to", to, "-o", tmp_path / "таблетка")
    assert run.status == 0 and "stored crops" in run.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["таблетка"]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_stock_tools_load_the_onnx_file_and_find_its_rules(precision, trained_model, dataset, tmp_path):
    done = pvedge.export_model(
        trained_model, "onnx", tmp_path / "a.onnx", precision=precision, data=dataset, threads=1
    )
    onnx.checker.check_model(done.path, full_check=True)
    session, model = onnxruntime.InferenceSession(done.path), load_model(trained_model)
    stated = session.get_modelmeta().custom_metadata_map
    assert stated["precision"] == precision
    assert json.loads(stated["labels"]) == ["normal", "defective"]
    assert json.loads(stated["thresholds"])["defective"] == 0.40
    assert json.loads(stated["geometry"])["width"] == model.manifest.geometry.width
    (scores,) = session.run(["score"], {"crops": model.self_test.crops})
    assert np.abs(scores - model.self_test.scores).max() <= done.gate.agreement.drift_bound


def test_the_int8_model_gives_the_same_verdicts_from_files(int8_model, trained_model, dataset):
    with pvedge.Inspector(int8_model) as fast, pvedge.Inspector(trained_model) as exact:
        after, before = (
            [each.verdict for each in one.inspect_many(dataset / "val")] for one in (fast, exact)
        )
        assert fast.backend.precision == "int8"
    assert after == before and {"normal", "defective"} <= set(before)


def test_a_device_copy_has_its_own_scores_and_history_but_no_weights_or_old_evidence(
    int8_model, trained_model
):
    model, source = load_model(int8_model), load_model(trained_model)
    record = model.manifest.optimization
    (scores,) = onnxruntime.InferenceSession(model.graph).run(["score"], {"crops": model.self_test.crops})
    assert model.weights is None and not model.manifest.evidence
    assert model.self_test.scores == pytest.approx(scores, abs=1e-6)
    assert model.self_test.scores != source.self_test.scores
    assert record.source_digest == source.digest
    assert (
        sum(image.role == "calibrated" for image in model.manifest.seen) == record.calibration_tablets == 18
    )


def test_info_shows_the_gate(int8_model, run_cli):
    assert "0 of 18" in run_cli("info", int8_model).stdout


def test_a_reduced_model_keeps_its_record_when_exported_again(int8_model, tmp_path):
    done = pvedge.export_model(int8_model, "onnx", tmp_path / "a.onnx")
    assert (done.precision, done.gate) == ("int8", load_model(int8_model).manifest.optimization)


def test_drawn_defects_are_said_to_be_drawn(taught_model, dataset, tmp_path, run_cli):
    data = dataset / "train" / "normal"
    run = run_cli(
        "export",
        taught_model,
        "--to",
        "onnx",
        "--precision",
        "fp16",
        "--data",
        data,
        "-o",
        tmp_path / "a.onnx",
    )
    assert run.status == 0 and "with drawn defects" in run.stdout


def test_a_graph_that_loses_defects_is_refused_and_the_old_file_stays(
    trained_model, dataset, tmp_path, run_cli, monkeypatch
):
    def blind(graph, large):
        model = onnx.load_from_string(graph)
        (last,) = (node for node in model.graph.node if node.op_type == "Gemm")
        Initializers(model)[last.input[2]] = np.float32([100, -100])
        return model.SerializeToString()

    monkeypatch.setattr(candidates, "to_fp16", blind)
    output = tmp_path / "a.onnx"
    output.write_text("before")
    run = run_cli(
        "export", trained_model, "--to", "onnx", "--precision", "fp16", "--data", dataset, "-o", output
    )
    assert (run.status, run.stdout) == (1, "")
    assert "would pass as normal" in run.stderr and str(dataset / "train" / "defective") in run.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_a_refusal_makes_no_folder(trained_model, dataset, tmp_path):
    with pytest.raises(GateError, match="8 different tablets"):
        data = dataset / "val" / "normal"
        pvedge.export_model(trained_model, "onnx", tmp_path / "new" / "a.onnx", precision="int8", data=data)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("precision", PRECISIONS)
def test_nvidias_builder_takes_the_tensorrt_export(precision, trained_model, dataset, tmp_path):
    done = pvedge.export_model(
        trained_model, "tensorrt", tmp_path / "a.pvedge", precision=precision, data=dataset, threads=1
    )
    model = load_model(done.path)
    assert (model.manifest.backend, model.manifest.precision) == ("tensorrt", precision)
    assert bool(done.notes) == bool(obstacle("tensorrt"))
    assert build_without_gpu(model.graph)


def test_the_lite_interpreter_runs_the_ptl_file_on_plain_pixels(trained_model, dataset, tmp_path):
    import torch

    from pvedge.networks.torchscript import lite_extra_file, load_lite

    done = pvedge.export_model(trained_model, "torchscript", tmp_path / "a.ptl", data=dataset / "val")
    data, self_test = done.path.read_bytes(), load_model(trained_model).self_test
    scores, _, _ = load_lite(data)(torch.tensor(self_test.crops))
    assert done.gate.backend == "torchscript-lite"
    assert scores.tolist() == pytest.approx(self_test.scores, abs=1e-4)
    assert json.loads(lite_extra_file(data, "pvedge.json"))["thresholds"]["review"] == 0.30


@pytest.mark.parametrize(
    ("model", "arguments", "reason"),
    [
        ("taught_model", "--to torchscript -o a.ptl", "has no torch network"),
        ("trained_model", "--to torchscript --precision int8 -o a.ptl", "choose fp32"),
        ("trained_model", "--to onnx --precision int8 -o a.onnx", "give --data"),
        ("trained_model", "--to onnx --data nowhere -o a.onnx", "does not exist"),
        ("trained_model", "--to onnx -o .", "is a folder"),
        ("int8_model", "--to onnx --precision fp32 -o a.onnx", "give the FP32 model"),
        ("int8_model", "--to tensorrt -o a.pvedge", "give the FP32 model"),
    ],
)
def test_what_a_model_cannot_have_is_explained(
    model, arguments, reason, request, tmp_path, run_cli, monkeypatch
):
    path = request.getfixturevalue(model)
    monkeypatch.chdir(tmp_path)
    run = run_cli("export", path, *arguments.split())
    assert (run.status, len(run.stderr.splitlines())) == (2, 1) and reason in run.stderr
    assert not list(tmp_path.iterdir())


def test_an_engine_needs_the_gpu(taught_model, tmp_path, run_cli):
    run = run_cli("export", taught_model, "--to", "tensorrt", "-o", tmp_path / "a.engine")
    assert run.status == (2 if obstacle("tensorrt") else 0)
    assert (tmp_path / "a.engine").exists() == (run.status == 0)


def test_the_model_is_never_overwritten(taught_model, run_cli):
    assert "an input too" in run_cli("export", taught_model, "--to", "onnx", "-o", taught_model).stderr


def test_int8_and_optimize_need_no_extra(trained_model, dataset, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "timm", "sympy", "openvino", "onnxscript"]))
import pvedge
model, data, folder = sys.argv[1:]
pvedge.export_model(model, "onnx", folder + "/a.onnx", precision="int8", data=data)
result = pvedge.optimize_model(model, data, folder + "/a.pvedge", runs=2)
print(*(entry.variant.precision for entry in result.entries))
"""
    done = subprocess.run(
        [sys.executable, "-c", script, trained_model, dataset, tmp_path], capture_output=True, text=True
    )
    assert {"fp32", "int8"} <= set(done.stdout.split()), done.stderr

import io
import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.jit._serialization import load

from pvedge.backends import SELF_TEST_TOLERANCE, open_backend
from pvedge.backends.pytorch import to_half, without_tf32
from pvedge.backends.torch_script import LiteBackend
from pvedge.errors import BackendError, ModelError
from pvedge.model.optimization import Optimization
from pvedge.networks.scorer import restore_scorer
from pvedge.networks.torchscript import lite_bytes, load_lite
from tests.backends.models import in_precision, varied_crops, with_manifest

LABELS = "정상, брак".encode()


@pytest.fixture(scope="module")
def ptl(trained):
    return lite_bytes(trained, {"labels.txt": LABELS})


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_ptl_file_gives_the_graphs_answers_from_plain_pixels(ptl, trained, count):
    crops = varied_crops(trained, count)
    lite, graph = (
        LiteBackend(ptl, threads=1).run(crops),
        open_backend(trained, "onnxruntime", threads=1).run(crops),
    )
    for name in ("score", "heat", "probabilities"):
        np.testing.assert_allclose(getattr(lite, name), getattr(graph, name), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_stock_torch_reads_a_ptl_files_extra_files(ptl):
    files = {"labels.txt": ""}
    load(io.BytesIO(ptl), _extra_files=files)
    assert files == {"labels.txt": LABELS}


def test_a_ptl_file_is_bytecode_with_none_but_torchs_own_operators(ptl):
    assert any(name.endswith("/bytecode.pkl") for name in zipfile.ZipFile(io.BytesIO(ptl)).namelist())
    operators = torch.jit.mobile._export_operator_list(load_lite(ptl))
    assert {name.partition("::")[0] for name in operators} <= {"aten", "prim"}


def test_the_lite_backend_refuses_crops_of_another_size(ptl, trained):
    with pytest.raises(BackendError, match="uint8 crops"):
        LiteBackend(ptl).run(trained.self_test.crops[:, :200])


@pytest.mark.parametrize("name", ["torch", "torchscript"])
def test_the_hosts_threads_and_random_numbers_are_untouched(name, trained):
    threads, generator = torch.get_num_threads(), torch.get_rng_state()
    open_backend(trained, name, threads=1 if threads > 1 else 2)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), generator)


def test_weights_of_another_network_are_refused(trained):
    weights = safetensors.torch.save({"other": torch.ones(1)})
    with pytest.raises(BackendError, match=r"do not fit.*use the onnxruntime backend"):
        open_backend(replace(trained, weights=weights), "torch")


def test_a_taught_model_is_told_why_it_has_no_ptl_file(taught):
    with pytest.raises(ModelError, match="taught"):
        lite_bytes(taught, {})


def test_the_fp16_network_computes_in_fp16_and_keeps_the_scores(trained):
    scorer, seen = restore_scorer(trained), set()
    for layer in scorer.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(lambda _layer, _inputs, output: seen.add(output.dtype))
    with torch.inference_mode():
        outputs = to_half(scorer)(torch.tensor(trained.self_test.crops))
    assert seen == {torch.float16}
    assert {output.dtype for output in outputs} == {torch.float32}
    assert outputs[0].numpy() == pytest.approx(trained.self_test.scores, abs=SELF_TEST_TOLERANCE["fp16"])


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="needs torch 2.9's switch")
@pytest.mark.parametrize("hosts", ["ieee", "tf32"])
def test_tf32_is_off_for_a_run_whatever_the_host_has_set(hosts, request):
    conv = torch.backends.cudnn.conv
    request.addfinalizer(partial(setattr, conv, "fp32_precision", conv.fp32_precision))
    conv.fp32_precision = hosts
    with without_tf32():
        assert conv.fp32_precision == "ieee"
    assert conv.fp32_precision == hosts


@pytest.mark.skipif(torch.cuda.is_available(), reason="is about a machine with no GPU")
class TestWithoutAGpu:
    def test_an_fp16_model_is_not_run_in_another_precision(self, trained):
        with pytest.raises(BackendError, match="fp16 only on a GPU"):
            open_backend(in_precision(trained, "fp16"), "torch")

    def test_auto_leaves_torch_if_it_was_chosen_for_its_gpu(self, trained, caplog):
        record = Optimization(
            source_digest="",
            recipe="",
            calibration_tablets=0,
            backend="torch",
            device="cuda:0",
            agreement=None,
        )
        model = with_manifest(trained, backend="torch", optimization=record)
        assert open_backend(model, threads=1).info.name == "onnxruntime"
        assert "torch was chosen on a GPU" in caplog.text

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.jit._serialization import load

from pvedge.backends import SELF_TEST_TOLERANCE, open_backend
from pvedge.backends.torch_cuda import in_half
from pvedge.backends.torch_script import LiteBackend
from pvedge.errors import BackendError, ModelError
from pvedge.networks.scorer import restore_scorer
from pvedge.networks.torchscript import lite_bytes, load_lite
from tests.backends.models import varied_crops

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
        outputs = in_half(scorer)(torch.tensor(trained.self_test.crops))
    assert seen == {torch.float16}
    assert {output.dtype for output in outputs} == {torch.float32}
    assert outputs[0].numpy() == pytest.approx(trained.self_test.scores, abs=SELF_TEST_TOLERANCE["fp16"])

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import torch

from pvedge.backends import open_backend
from pvedge.errors import BackendError
from pvedge.modelfile import load_model
from pvedge.training.packaging import drawn_crops


@pytest.fixture
def model(trained_model):
    return load_model(trained_model)


def test_it_agrees_with_the_graph_and_names_its_device(model):
    crops = np.concatenate([model.self_test.crops, drawn_crops((224, 224), 3)])
    backend = open_backend(model, "torch")
    eager, graph = backend.run(crops), open_backend(model, "onnxruntime").run(crops)
    for name in ("score", "heat", "probabilities"):
        assert getattr(eager, name) == pytest.approx(getattr(graph, name), abs=1e-4)
    assert backend.info.device.startswith("cuda" if torch.cuda.is_available() else "cpu")
    backend.close()
    with pytest.raises(BackendError, match="closed"):
        backend.run(crops)


def test_eight_threads_equal_a_serial_run_and_the_hosts_torch_is_untouched(model, host_untouched):
    backend, crops = (
        open_backend(model, "torch", threads=1),
        drawn_crops((224, 224), 16)[:, None],
    )
    serial = [backend.run(crop).heat for crop in crops]
    with ThreadPoolExecutor(8) as pool:
        assert np.array_equal([outputs.heat for outputs in pool.map(backend.run, crops)], serial)
    assert host_untouched()


@pytest.mark.parametrize(
    ("weights", "message"),
    [(None, "holds no torch weights"), (safetensors.torch.save({"other": torch.ones(1)}), "do not fit")],
    ids=["none", "foreign"],
)
def test_a_model_without_fitting_weights_is_sent_to_the_other_backend(model, weights, message):
    with pytest.raises(BackendError, match=f"{message}.*use the onnxruntime backend"):
        open_backend(dataclasses.replace(model, weights=weights), "torch")

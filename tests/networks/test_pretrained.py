import hashlib
import io
import json
import pickle
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import huggingface_hub
import pytest
import safetensors.torch
import timm
import torch
from torchvision import models

from pvedge.errors import ModelError
from pvedge.networks.pretrained import pretrained_classifier
from pvedge.networks.weights import read_state


def start(arch, weights=None):
    return pretrained_classifier(arch, weights, 2, multi_label=False)


def assert_starts_from(classifier, state, last_layer):
    own = classifier.backbone.state_dict()
    assert all(torch.equal(value, state[key]) for key, value in own.items() if not key.startswith(last_layer))
    assert len(own[f"{last_layer}.bias"]) == 2


@pytest.fixture
def state():
    return timm.create_model("test_resnet").state_dict()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An offline hub client whose cache holds what the test publishes."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))

    def publish(repository, state, config):
        folder, commit = tmp_path / f"models--{repository.replace('/', '--')}", 40 * "a"
        (folder / "refs").mkdir(parents=True)
        (folder / "refs/main").write_text(commit)
        (folder / "snapshots" / commit).mkdir(parents=True)
        (folder / "snapshots" / commit / "config.json").write_text(json.dumps(config))
        safetensors.torch.save_file(state, folder / "snapshots" / commit / "model.safetensors")

    return publish


@pytest.fixture
def torchvision_host(tmp_path, monkeypatch):
    """Points ShuffleNet's weights at a server on loopback, and gives a function that puts a file there."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))

    def serve(data, *, promised):
        name = f"shufflenet-{hashlib.sha256(promised).hexdigest()[:8]}.pth"
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setattr(models.ShuffleNet_V2_X1_0_Weights.DEFAULT.value, "url", url)
        if data is not None:
            (tmp_path / name).write_bytes(data)
        return tmp_path / name

    yield serve
    server.shutdown()
    server.server_close()


def test_torchvision_weights_are_downloaded_once(torchvision_host):
    state, file = models.shufflenet_v2_x1_0().state_dict(), io.BytesIO()
    torch.save(state, file)
    served = torchvision_host(file.getvalue(), promised=file.getvalue())
    assert start("shufflenet_v2").network.origin == "torchvision's ShuffleNet_V2_X1_0_Weights.IMAGENET1K_V1"
    served.unlink()
    assert_starts_from(start("shufflenet_v2"), state, "fc")


@pytest.mark.parametrize(("data", "cause"), [(None, "404"), (b"<html>Log in to this network", "checksum")])
def test_a_failed_download_names_a_hub_alternative_and_caches_nothing(
    torchvision_host, tmp_path, data, cause
):
    torchvision_host(data, promised=b"weights")
    with pytest.raises(ModelError, match=f"{cause}.*use --arch timm:mobilenetv4.*put it at .*checkpoints"):
        start("shufflenet_v2")
    assert not (tmp_path / "cache").exists()


def test_a_timm_model_starts_from_its_own_weights_and_normalisation(hub, state):
    hub("timm/test_resnet.r160_in1k", state, {})
    classifier = start("timm:test_resnet")
    assert_starts_from(classifier, state, "fc")
    assert (classifier.network.origin, classifier.network.mean) == ("timm/test_resnet.r160_in1k", (0.5,) * 3)


@pytest.mark.parametrize("name", ["timm/other.tag", "other.tag"])
def test_weights_named_on_the_hub_bring_their_normalisation(hub, state, name):
    hub("timm/other.tag", state, {"pretrained_cfg": {"mean": [0, 0, 0], "std": [1, 2, 3]}})
    classifier = start("timm:test_resnet", name)
    assert_starts_from(classifier, state, "fc")
    assert (classifier.network.mean, classifier.network.std) == ((0, 0, 0), (1, 2, 3))


@pytest.mark.parametrize(
    ("arch", "weights", "message"),
    [
        ("timm:test_resnet", None, "cannot download model.safetensors of timm/test_resnet.*--weights"),
        ("timm:test_resnet", "someone/absent", "cannot download .* of someone/absent"),
        ("timm:test_resnet", "someone/bert", "not a timm checkpoint"),
        ("timm:test_resnet", "absent.pth", "no file of weights at absent.pth"),
        ("timm:test_resnet", Path("absent"), "no file of weights at absent"),
        ("timm:mobilenetv2_035", None, "timm has no weights for mobilenetv2_035"),
    ],
)
def test_weights_that_cannot_be_had_are_an_error_and_never_a_random_start(hub, state, arch, weights, message):
    hub("someone/bert", state, {"model_type": "bert"})
    with pytest.raises(ModelError, match=message):
        start(arch, weights)


@pytest.mark.parametrize(
    ("name", "save"), [("웨이트.safetensors", safetensors.torch.save_file), ("w.pt", torch.save)]
)
def test_a_local_file_is_recorded_by_its_hash_alone(tmp_path, state, name, save):
    save(state, tmp_path / name)
    classifier = start("timm:test_resnet", str(tmp_path / name))
    assert_starts_from(classifier, state, "fc")
    assert classifier.network.origin.endswith(hashlib.sha256((tmp_path / name).read_bytes()).hexdigest())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state.pop("bn1.bias"), "1 missing, as 'bn1.bias'"),
        (lambda state: state.update(extra=torch.ones(1)), "1 unknown, as 'extra'"),
        (lambda state: state.update({"bn1.bias": torch.ones(1)}), "1 of another shape"),
        (lambda state: state["bn1.bias"].fill_(torch.nan), "not finite"),
    ],
)
def test_weights_load_whole_or_not_at_all(tmp_path, state, spoil, message):
    spoil(state)
    torch.save(state, tmp_path / "w.pt")
    with pytest.raises(ModelError, match=message):
        start("timm:test_resnet", tmp_path / "w.pt")


def test_the_keys_of_torchvisions_own_old_files_are_understood(tmp_path):
    keys = ["features.denseblock1.denselayer12.norm.1.weight", "aux1.conv.conv.weight", "fc.bias"]
    torch.save(dict.fromkeys(keys, torch.ones(1)), tmp_path / "w.pth")
    assert list(read_state(tmp_path / "w.pth")) == [
        "features.denseblock1.denselayer12.norm1.weight",
        "fc.bias",
    ]


def test_a_file_that_is_no_state_dict_is_refused_and_its_code_never_runs(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "code.pt").write_bytes(pickle.dumps(Toucher()))
    (tmp_path / "empty.pt").touch()
    (tmp_path / "text.safetensors").write_text("version https://git-lfs")
    torch.save(torch.nn.Linear(1, 1), tmp_path / "module.pt")
    torch.save([torch.ones(1)], tmp_path / "list.pt")
    for file in sorted(tmp_path.iterdir()):
        with pytest.raises(ModelError, match=f"{re.escape(file.name)} is .*not a plain state dict"):
            read_state(file)
    assert not (tmp_path / "touched").exists()

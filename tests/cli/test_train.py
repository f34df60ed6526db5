import re

import pytest
import timm
import torch

from pvedge.model import load_model
from tests.training.photos import ARCH, write_dataset


@pytest.fixture
def train(run_cli, tmp_path):
    data = write_dataset(tmp_path / "data")
    return lambda *options: run_cli(
        "train", data, "--arch", ARCH, "-o", tmp_path / "m", "--weights=none", "--threads=1", *options
    )


def test_training_reports_progress_on_stderr_and_its_figures_on_stdout(train, tmp_path):
    run = train("--epochs", 2)
    assert run.status == 0
    assert [line[:9] for line in run.stderr.splitlines() if line.endswith("left")] == [
        "epoch 1/2",
        "epoch 2/2",
    ]
    assert "Over half of the good photos are false alarms" in run.stderr
    for name, text in load_model(tmp_path / "m").manifest.training.rows():
        assert any(line.startswith(name) and line.endswith(text) for line in run.stdout.splitlines())


def test_a_model_that_calls_few_defects_defective_is_written_and_exits_1(train, tmp_path, monkeypatch):
    def head_that_says_normal(network, features):
        return network.fc(network.global_pool(features)) + torch.tensor([9.0, 0.0])

    monkeypatch.setattr(timm.models.ResNet, "forward_head", head_that_says_normal)
    run = train("--epochs", 1)
    assert run.status == 1
    assert re.search("recall .*: 0 of 2 defective photos", run.stdout)
    assert "Under half of the defects come out defective" in run.stderr
    assert load_model(tmp_path / "m").manifest.training.validation.recall.value == 0


def test_ctrl_c_says_how_to_go_on(train, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pvedge.training.trainer.Trainer.run_epoch", press_ctrl_c)
    run = train()
    assert run.status == 130
    assert "--resume" in run.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--paper"],
        ["--epochs=0"],
        ["--arch=resnet"],
        ["--weights=absent.pt"],
        ["--cropped", "--region=0,0,9,9"],
    ],
)
def test_a_wrong_call_is_one_line_and_writes_nothing(train, tmp_path, options):
    run = train(*options)
    assert (run.status, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_import_writes_a_model_and_says_what_it_holds(run_cli, tmp_path):
    torch.save(timm.create_model("test_resnet", num_classes=2).state_dict(), tmp_path / "best.pth")
    run = run_cli(
        "import", tmp_path / "best.pth", "--arch", ARCH, "--classes", "defective,normal", "-o", tmp_path / "m"
    )
    assert run.status == 0
    assert "imported with the classes defective,normal" in run.stdout
    assert load_model(tmp_path / "m").manifest.labels == ("normal", "defective")

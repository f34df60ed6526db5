import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

import pvedge
from pvedge.cli import main
from tests.photos import write_dataset


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real images, which is not part of the repository."""
    folder = os.environ.get("PVEDGE_TEST_DATA")
    if not folder:
        pytest.skip("PVEDGE_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Drawn tablets in train, val and test, each with normal and defective. Tests must not change it."""
    return write_dataset(tmp_path_factory.mktemp("dataset"))


@pytest.fixture(scope="session")
def taught_model(dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "taught.pvedge"
    pvedge.teach(dataset / "train" / "normal", path)
    return path


@pytest.fixture(scope="session")
def trained_model(dataset, tmp_path_factory):
    """A tiny network, from random weights so that nothing is downloaded."""
    path = tmp_path_factory.mktemp("trained") / "trained.pvedge"
    options = {"weights": "none", "epochs": 8, "batch_size": 8, "learning_rate": 0.003, "threads": 1}
    pvedge.train(dataset, "timm:test_resnet", path, device="cpu", fp32=True, **options)
    return path


@pytest.fixture(params=["taught", "trained"])
def any_model(request):
    return request.getfixturevalue(f"{request.param}_model")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


@pytest.fixture(scope="session")
def run_cli():
    """Runs `pvedge ARGS...` in this process."""

    def run(*args):
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as caught:
            main([str(arg) for arg in args])
        return Run(int(caught.value.code), stdout.getvalue(), stderr.getvalue())

    return run

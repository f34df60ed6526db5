from types import SimpleNamespace

import pytest
import torch

from pvedge.training import train
from tests.training.photos import ARCH, QUICK, write_dataset


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """One uninterrupted run on unbalanced classes."""
    folder = tmp_path_factory.mktemp("run")
    data = write_dataset(folder / "данные", normal=(8, 3), defective=(4, 3))
    options, output, lines = QUICK | {"epochs": 8}, folder / "모델.pvedge", []
    result = train(data, ARCH, output, **options, log=lines.append)
    return SimpleNamespace(data=data, options=options, output=output, result=result, lines=lines)


@pytest.fixture
def host_untouched():
    """Gives a check that torch's thread count and generator are as the host program set them."""
    before, generator = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(3)
    yield lambda: torch.get_num_threads() == 3 and torch.equal(torch.get_rng_state(), generator)
    torch.set_num_threads(before)


@pytest.fixture
def data(tmp_path):
    return write_dataset(tmp_path / "data")

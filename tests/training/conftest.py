import pytest
import torch

from tests.training.photos import write_dataset


@pytest.fixture
def data(tmp_path):
    """Ten photos, of unbalanced classes."""
    return write_dataset(tmp_path / "данные")


@pytest.fixture
def host_untouched():
    """Gives a check that torch's thread count and generator are as the host program set them."""
    before, generator = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(3)
    yield lambda: torch.get_num_threads() == 3 and torch.equal(torch.get_rng_state(), generator)
    torch.set_num_threads(before)

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real images, which is not part of the repository."""
    folder = os.environ.get("PVEDGE_TEST_DATA")
    if not folder:
        pytest.skip("PVEDGE_TEST_DATA is not set")
    return Path(folder).resolve()

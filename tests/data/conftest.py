import pytest

from tests.data.building import opened, write_folder, write_zip


@pytest.fixture(params=[write_folder, write_zip], ids=["folder", "zip"])
def dataset_of(request, tmp_path):
    """Writes files, as a folder and as a zip, and opens them."""
    return lambda files, **options: opened(request.param(tmp_path / "data", files), **options)

import os

import pytest

from pvedge.model import load_model


@pytest.fixture(scope="session")
def model_file(request):
    """The file of the "taught" or "trained" model. A run on the stand-in GPU is handed its parent's."""
    return lambda kind: (
        os.environ.get(f"PVEDGE_TEST_{kind.upper()}") or request.getfixturevalue(f"{kind}_model")
    )


@pytest.fixture(scope="session")
def taught(model_file):
    return load_model(model_file("taught"))


@pytest.fixture(scope="session")
def trained(model_file):
    return load_model(model_file("trained"))


@pytest.fixture(scope="package", autouse=True)
def _engines_stay_out_of_the_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PVEDGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield

"""Puts the stand-ins in place, keeps the tests of the `tensorrt` backend, and fails any with a fault."""

import sys
from importlib.metadata import version

import pytest

from tests.backends.stand_in import tensorrt
from tests.backends.stand_in.driver import DRIVER

sys.modules["tensorrt"] = tensorrt


def pytest_report_header():
    return f"TensorRT bindings {tensorrt.__version__}, cuda-bindings {version('cuda-bindings')}"


def pytest_collection_modifyitems(items):
    def can_run(item):
        if item.path.name == "test_contract.py":
            return "[tensorrt" in item.name
        return "pycuda_program" not in item.name and "trtexec" not in item.name

    items[:] = filter(can_run, items)


@pytest.fixture(autouse=True)
def _no_faults():
    yield
    faults, DRIVER.faults = DRIVER.faults, []
    assert not faults
    assert not DRIVER.contexts

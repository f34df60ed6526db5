"""The `tensorrt` backend under NVIDIA's real Python bindings, over libraries that only stand in.

This checks each name and argument that pvedge gives TensorRT and CUDA, and the logic of its buffers, stream,
contexts and cache. It proves nothing about a GPU.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.backends.nvidia import packages

HERE = Path(__file__).parent
SUITES = ("test_contract.py", "test_tensor_rt_device.py", "stand_in/checks.py")


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    if not (compiler := shutil.which("cc")):
        pytest.skip("the stand-in libraries need a C compiler")
    folder = tmp_path_factory.mktemp("libraries")
    source = HERE / "stand_in/libraries.c"
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"], check=True)
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        for major in (10, 11):
            (folder / f"lib{name}.so.{major}").symlink_to("libcuda.so.1")
    return folder


@pytest.mark.parametrize(("name", "version"), [("jetpack-6", "10.3.0"), ("tensorrt-11", "11.4.0")])
def test_the_backends_suites_pass_under_the_real_bindings(name, version, request, model_file, tmp_path):
    environment = {
        "PYTHONPATH": os.pathsep.join(map(str, (packages(name), HERE.parents[1]))),
        "LD_LIBRARY_PATH": str(request.getfixturevalue("libraries")),
        "PVEDGE_TEST_TAUGHT": str(model_file("taught")),
        "PVEDGE_TEST_TRAINED": str(model_file("trained")),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    # In a process of its own: once loaded, a libcuda cannot be taken back, and torch would find it.
    options = [
        "-rs",
        "-p",
        "tests.backends.stand_in.plugin",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path}",
    ]
    command = [sys.executable, "-m", "pytest", *options, *(HERE / suite for suite in SUITES)]
    finished = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert f"TensorRT bindings {version}" in finished.stdout
    assert "skipped" not in finished.stdout

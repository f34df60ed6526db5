"""NVIDIA's packages that work without a GPU. `make test` puts each set in a folder of its own."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

from pvedge.backends.tensor_rt.building import EngineBuilder


def packages(name):
    """The folder of one set. CI fails where anyone else would skip."""
    folder = Path(sys.prefix, "nvidia", name)
    if not any(folder.glob("tensorrt*")):
        stop = pytest.fail if os.environ.get("PVEDGE_REQUIRE_NVIDIA") else pytest.skip
        stop(f"NVIDIA's {name} packages are missing: `make nvidia` installs them on x86 Linux")
    return folder


def gpu_less_tensorrt():
    """TensorRT for RTX, which shares TensorRT's parser and API, and builds with no GPU."""
    folder = str(packages("rtx"))
    if folder not in sys.path:
        sys.path.append(folder)
    return import_module("tensorrt_rtx_bindings")


def gpu_less_build(graph):
    """pvedge's own build, aimed at an Ampere GPU."""
    trt = gpu_less_tensorrt()
    build = EngineBuilder(trt, graph)
    build.config.num_compute_capabilities = 1
    assert build.config.set_compute_capability(trt.ComputeCapability.SM86, 0)
    return build


def build_without_gpu(graph):
    engine, _ = gpu_less_build(graph).run()
    return engine

"""TensorRT: a model file whose engine is built at first load or, by the suffix, the graph or the engine."""

from collections.abc import Iterator
from pathlib import Path

from pvedge._internal.files import atomic_write
from pvedge.backends import Backend, obstacle, open_backend
from pvedge.backends.tensor_rt import engine_bytes, graph_obstacle
from pvedge.deploy.candidates import amended
from pvedge.deploy.targets.base import Target
from pvedge.deploy.targets.plain_onnx import write_onnx
from pvedge.errors import BackendError, ModelError
from pvedge.model import Model, save_model

_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")


class TensorRtTarget(Target):
    int8_recipe = "tensorrt"

    def __init__(self, source: Model, output: Path) -> None:
        super().__init__(source, output)
        self._absent = obstacle("tensorrt")
        if self._absent and output.suffix.lower() in _ENGINE_SUFFIXES:
            raise BackendError(
                f"an engine fits only the GPU that builds it, and here {self._absent}; "
                "or write NAME.pvedge or NAME.onnx, from which the device builds its own"
            )
        if source.manifest.precision == "int8" and (reason := graph_obstacle(source.graph)):
            raise ModelError(f"TensorRT cannot take this INT8 model ({reason}): give the FP32 model")

    def open(self, candidate: Model, threads: int | None) -> Backend:
        if self._absent:
            return super().open(candidate, threads)
        return open_backend(candidate, "tensorrt", threads=threads, self_test=False)

    def write(self, model: Model, name: str) -> None:
        suffix = self.output.suffix.lower()
        if suffix == ".onnx":
            write_onnx(model, self.output)
        elif suffix in _ENGINE_SUFFIXES:
            engine = engine_bytes(model)
            with atomic_write(self.output) as file:
                file.write(engine)
        else:
            save_model(amended(model, backend="tensorrt"), self.output)

    def notes(self, model: Model) -> Iterator[str]:
        if self._absent:
            yield (
                "TensorRT is not usable here, so no engine was built and the gate ran the graph on the CPU. "
                "From a .pvedge file, the device builds the engine at first load and checks it on the stored "
                "crops. To check an engine on your photos, run this same command on the device."
            )

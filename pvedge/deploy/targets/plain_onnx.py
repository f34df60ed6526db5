"""A plain ONNX file for stock tools or, if the output ends in `.pvedge`, a model file with that graph."""

import json
from collections.abc import Iterator
from pathlib import Path

import onnx

from pvedge._internal.files import atomic_write
from pvedge.deploy.targets.base import Target, metadata
from pvedge.model import Model, save_model


class OnnxTarget(Target):
    def write(self, model: Model, name: str) -> None:
        if self.is_whole_model:
            save_model(model, self.output)
        else:
            write_onnx(model, self.output)

    def notes(self, model: Model) -> Iterator[str]:
        if model.manifest.precision == "fp16":
            yield (
                "A CPU without FP16 arithmetic computes this graph in FP32, so there the gate checks only "
                "its rounded weights. On the device, `pvedge optimize` checks the arithmetic too."
            )


def write_onnx(model: Model, output: Path) -> None:
    """The model's graph, with each metadata field that is not text as JSON."""
    graph = onnx.load_from_string(model.graph)
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in metadata(model).items()
    }
    onnx.helper.set_model_props(graph, texts)
    with atomic_write(output) as file:
        file.write(graph.SerializeToString())

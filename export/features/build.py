"""Build pvedge/teaching/features.onnx from the trained student: python -m export.features.build CHECKPOINT"""

import io
import re
import warnings
from pathlib import Path

import click
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

import pvedge
from export.features.student import WEIGHTS, Student
from export.features.targets import TEACHER
from export.locator import fitting, saving

TARGET = Path(pvedge.__file__).parent / "teaching" / "features.onnx"


class Prepare(nn.Module):
    """From a crop that is black outside the tablet: the network's input, each cell's cover, and `traits`."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.normalised = student.normalised

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rgb = crops.float().permute(0, 3, 1, 2)
        inside = rgb[:, :1].clamp(max=1)
        cover = functional.avg_pool2d(inside, 8)
        # The rim shows the table, so the tint is that of the cells well within it.
        core = (functional.avg_pool2d(cover, 5, 1, 2) - 0.8).clamp(min=1e-6)
        red, green, blue = (functional.avg_pool2d(rgb, 8) * core).sum(dim=(2, 3)).chunk(3, dim=1)
        tint = torch.cat([red - blue, green], dim=1) / (red + green + blue + 1e-6)
        area = torch.log(cover.mean(dim=(2, 3)) + 1e-3)
        # The outermost pixels show the table, in steps. They fade out, so neither changes the features.
        smooth = (functional.avg_pool2d(inside, 5, 1, 2) * 2.5 - 1.5).clamp(min=0)
        return self.normalised(rgb, smooth), cover, torch.cat([tint, area], dim=1)


class FeatureExtractor(nn.Module):
    def __init__(self, student: Student) -> None:
        super().__init__()
        self.prepare, self.student = Prepare(student), student

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        picture, cover, traits = self.prepare(crops)
        shallow = self.student.stem(picture)
        fine = functional.avg_pool2d(shallow, 3, 1, 1, count_include_pad=False).flatten(2).transpose(1, 2)
        return fine, self.student.head(shallow, self.student.stages(shallow)), cover, traits


def build(student: Student) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            FeatureExtractor(student).eval(),
            (torch.zeros(2, 64, 96, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]  # The TorchScript exporter does take a file object.
            dynamo=False,
            opset_version=17,
            input_names=["crops"],
            output_names=["fine", "coarse", "cover", "traits"],
            dynamic_axes={
                "crops": {0: "batch", 1: "height", 2: "width"},
                "fine": {0: "batch", 1: "cells"},
                "coarse": {0: "batch", 1: "patches"},
                "cover": {0: "batch", 2: "rows", 3: "columns"},
                "traits": {0: "batch"},
            },
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        # Reduced precision leaves alone the nodes under prepare/ and bank/: the first layers, and the last.
        node.name = re.sub(
            "^stem/", "prepare/stem/", re.sub("^output/", "bank/output/", node.name.lstrip("/"))
        )
    for each in model.graph.initializer:  # Rounded to 16 bits, the weights compress to half their size.
        weights = onnx.numpy_helper.to_array(each)
        each.CopyFrom(
            onnx.numpy_helper.from_array(weights.astype("float16").astype(weights.dtype), each.name)
        )
    model.doc_string = f"From timm's {WEIGHTS}, distilled from {TEACHER}; both Apache-2.0"
    return bytes(model.SerializeToString())


@click.command(help=__doc__)
@click.argument("checkpoint", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(checkpoint: Path) -> None:
    student = Student()
    fitting.load(student, checkpoint)
    saving.save(build(student), TARGET)


if __name__ == "__main__":
    main()

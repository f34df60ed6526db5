"""From a trained model to frozen TorchScript, and to the `.ptl` file of PyTorch Mobile."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import torch

# torch 2.16 took these out of `torch.jit`. The modules that define them are the same in every version.
from torch.jit._freeze import freeze
from torch.jit._trace import trace
from torch.jit.mobile import _load_for_lite_interpreter

from pvedge.errors import ModelError, first_line
from pvedge.model import Model
from pvedge.networks.scorer import restore_scorer

_CROP_SHAPE = "crop_shape.json"


def frozen_module(model: Model, device: torch.device) -> Any:
    """A module from uint8 NHWC crops, in batches of any size, to score, heat and probabilities."""
    scorer = restore_scorer(model).to(device)
    # Two, so that no squeeze mistakes the batch for a spare axis.
    example = torch.tensor(model.self_test.crops[[0, -1]], device=device)
    try:
        with _quiet(), torch.no_grad():
            return freeze(trace(scorer, example, check_trace=False))  # type: ignore[no-untyped-call]
    except Exception as error:  # The tracer passes on whatever the network raises.
        raise ModelError(
            f"{scorer.classifier.network.architecture} cannot be traced to TorchScript "
            f"({first_line(error)}): use ONNX"
        ) from error


def lite_bytes(model: Model, extra_files: Mapping[str, bytes]) -> bytes:
    """The model as an FP32 `.ptl` file, with its preprocessing inside.

    It skips `optimize_for_mobile`, which needs XNNPACK, and torch is no longer built with that.
    """
    files = {**extra_files, _CROP_SHAPE: msgspec.json.encode(model.self_test.crops.shape[1:])}
    module = frozen_module(model, torch.device("cpu"))
    with _quiet():
        return bytes(module._save_to_buffer_for_lite_interpreter(_extra_files=files))


def lite_extra_file(data: bytes, name: str) -> bytes:
    """One of a `.ptl` file's extra files."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        root = archive.namelist()[0].partition("/")[0]
        return archive.read(f"{root}/extra/{name}")


def lite_crop_shape(data: bytes) -> tuple[int, ...]:
    """The height, width and channels of the crops that a `.ptl` file takes."""
    return msgspec.json.decode(lite_extra_file(data, _CROP_SHAPE), type=tuple[int, ...])


def load_lite(data: bytes) -> Any:
    """A `.ptl` file in the lite interpreter."""
    with _quiet():
        return _load_for_lite_interpreter(io.BytesIO(data))  # type: ignore[no-untyped-call]


@contextmanager
def _quiet() -> Iterator[None]:
    """torch warns that TorchScript is deprecated, and of each number that it freezes. Callers compare."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield

"""TorchScript for PyTorch Mobile's lite interpreter, with the preprocessing inside."""

from pathlib import Path

import msgspec

from pvedge._internal.files import atomic_write
from pvedge.backends import Backend
from pvedge.deploy.targets.base import Target, metadata
from pvedge.errors import ModelError
from pvedge.model import Model
from pvedge.networks import NO_WEIGHTS, require_torch

METADATA_FILE = "pvedge.json"


class TorchScriptTarget(Target):
    precisions = ("fp32",)  # torch is no longer built with the XNNPACK that mobile quantisation needs.
    needs_weights = True

    def __init__(self, source: Model, output: Path) -> None:
        super().__init__(source, output)
        if source.weights is None:
            raise ModelError(f"cannot export to TorchScript: {NO_WEIGHTS[source.manifest.kind]}")
        require_torch("exporting to TorchScript")
        from pvedge.networks.torchscript import lite_bytes

        self._data = lite_bytes(source, {METADATA_FILE: msgspec.json.encode(metadata(source))})

    def open(self, candidate: Model, threads: int | None) -> Backend:
        from pvedge.backends.torch_script import LiteBackend

        return LiteBackend(self._data, threads)

    def write(self, model: Model, name: str) -> None:
        with atomic_write(self.output) as file:
            file.write(self._data)

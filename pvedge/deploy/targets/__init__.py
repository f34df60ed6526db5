"""The export targets by name. To add one, subclass `Target` in a new file and add a line here."""

from importlib import import_module
from typing import TYPE_CHECKING

from pvedge.errors import PvedgeError

if TYPE_CHECKING:
    from pvedge.deploy.targets.base import Target

TARGETS = {
    "onnx": "plain_onnx:OnnxTarget",
    "tensorrt": "tensor_rt:TensorRtTarget",
    "torchscript": "torch_script:TorchScriptTarget",
    "android": "android:AndroidTarget",
}


def target_class(name: str) -> "type[Target]":
    """Import and return the named target's class."""
    if name not in TARGETS:
        raise PvedgeError(f"there is no export target named {name!r}: choose {', '.join(TARGETS)}")
    module, _, attribute = TARGETS[name].partition(":")
    target: type[Target] = getattr(import_module(f"pvedge.deploy.targets.{module}"), attribute)
    return target

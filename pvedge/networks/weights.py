"""Reading a checkpoint safely, and loading it strictly into a network."""

import hashlib
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from pvedge._internal.files import StrPath
from pvedge.errors import ModelError

State = dict[str, Tensor]

_WRAPPERS = ("state_dict", "model_state_dict", "model")
_WRAPPER_PREFIXES = re.compile(r"^(module\.|_orig_mod\.)+")  # DataParallel's and torch.compile's.
_OLD_DENSENET = re.compile(r"(denselayer\d+\.(?:norm|conv))\.([12]\.)")  # As in torchvision's own file.
_AUXILIARY_HEADS = ("aux1.", "aux2.")  # GoogLeNet's, which the protocol leaves out.


def read_state(path: StrPath) -> State:
    """The tensors of a safetensors file or a torch state dict. No code in the file is ever run."""
    if not Path(path).is_file():
        raise ModelError(f"no file of weights at {path}: check the path")
    state: Any
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch remarks on foreign pickles before it refuses them.
            if Path(path).suffix.lower() == ".safetensors":
                state = safetensors.torch.load_file(path)
            else:
                state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Unpickling damaged bytes can raise anything.
        raise _not_a_state_dict(path) from error
    if isinstance(state, Mapping):
        state = next((state[key] for key in _WRAPPERS if isinstance(state.get(key), Mapping)), state)
    if not isinstance(state, Mapping) or not all(isinstance(value, Tensor) for value in state.values()):
        raise _not_a_state_dict(path)
    keys = {_OLD_DENSENET.sub(r"\1\2", _WRAPPER_PREFIXES.sub("", str(key))): key for key in state}
    return {new: state[old] for new, old in keys.items() if not new.startswith(_AUXILIARY_HEADS)}


def load_state(
    backbone: nn.Module, state: State, *, source: str, arch: str, fresh: tuple[str, ...] = ()
) -> None:
    """Load every tensor of `backbone` from `state`, except keys with a prefix in `fresh`, or raise."""
    own = backbone.state_dict()
    wanted, given = (
        {key for key in each if not key.startswith(fresh) and not key.endswith("num_batches_tracked")}
        for each in (own, state)
    )
    faults = {
        "missing": wanted - given,
        "unknown": given - wanted,
        "of another shape": {key for key in wanted & given if own[key].shape != state[key].shape},
    }
    if any(faults.values()):
        found = "; ".join(f"{len(keys)} {fault}, as {min(keys)!r}" for fault, keys in faults.items() if keys)
        raise ModelError(
            f"{source} does not fit {arch} (tensors: {found}): give the --arch that it was made for"
        )
    if not all(state[key].isfinite().all() for key in wanted):
        raise ModelError(
            f"{source} holds weights that are not finite: use a checkpoint from before they were"
        )
    backbone.load_state_dict(own | {key: state[key] for key in wanted})


def describe_file(path: StrPath) -> str:
    """What a manifest says of a local file: enough to recognise it, and nothing about this machine."""
    return f"a file with SHA-256 {hashlib.sha256(Path(path).read_bytes()).hexdigest()}"


def _not_a_state_dict(path: StrPath) -> ModelError:
    return ModelError(
        f"{path} is unreadable, damaged or not a plain state dict: "
        "save one with torch.save(model.state_dict(), path), or as .safetensors"
    )

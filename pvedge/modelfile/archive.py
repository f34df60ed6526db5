"""Reading and writing the ZIP that is a model file."""

import hashlib
import zipfile
import zlib
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from pvedge.errors import ModelError, first_line
from pvedge.files import StrPath, atomic_write
from pvedge.modelfile.manifest import FORMAT_VERSION, Manifest
from pvedge.modelfile.model import Model, SelfTest

MANIFEST = "manifest.json"
SEAL = "manifest.sha256"
GRAPH = "graph.onnx"
CROPS = "self-test.rgb"
WEIGHTS = "weights.safetensors"
LOCATOR = "locator/"

MAX_UNPACKED_BYTES = 4 << 30
MAX_MANIFEST_BYTES = 512 << 20


class _Version(Struct):
    format_version: Annotated[int, Meta(ge=1)]


class _Contents(Struct):
    """The manifest's keys that describe the archive and not the model."""

    members: dict[str, str]
    self_test_scores: Annotated[tuple[float, ...], Meta(min_length=1)]


def save_model(model: Model, path: StrPath) -> None:
    """Write `model` to `path`, whole or not at all. The same model always gives the same bytes."""
    members = {GRAPH: model.graph, CROPS: model.self_test.crops.tobytes()}
    members |= {LOCATOR + name: graph for name, graph in model.locator.items()}
    if model.weights is not None:
        members[WEIGHTS] = model.weights
    if not np.isfinite(model.self_test.scores).all():
        raise ModelError(f"{path} was not written: the model's scores are not finite; make it again")
    contents = _Contents({name: _sha256(data) for name, data in members.items()}, model.self_test.scores)
    parts = (_Version(FORMAT_VERSION), contents, model.manifest)
    fields = {key: value for part in parts for key, value in msgspec.structs.asdict(part).items()}
    manifest = msgspec.json.format(msgspec.json.encode(fields), indent=1)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in {MANIFEST: manifest, SEAL: _sha256(manifest).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data)


def load_model(path: StrPath, *, weights: bool = True) -> Model:
    """Read a model file and check every byte of it. `weights=False` checks the weights but drops them."""
    if not Path(path).is_file():
        raise ModelError(f"no model file at {path}: make one with `pvedge teach` or `pvedge train`")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, weights)
    except _NewerFormatError as error:
        raise ModelError(
            f"{path} has format version {error}, and this pvedge reads up to {FORMAT_VERSION}: upgrade pvedge"
        ) from None
    except PermissionError as error:
        raise ModelError(f"{path} may not be read: check its permissions") from error
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, KeyError, ValueError, RuntimeError) as error:
        cause = error.args[0] if isinstance(error, KeyError) else first_line(error)
        raise ModelError(
            f"{path} is damaged, edited or not a pvedge model ({cause}): copy or make it again"
        ) from error


class _NewerFormatError(Exception):
    pass


def _read(archive: zipfile.ZipFile, keep_weights: bool) -> Model:
    _check_entries(archive)
    text = archive.read(MANIFEST)
    version = msgspec.json.decode(text, type=_Version).format_version
    if version > FORMAT_VERSION:
        raise _NewerFormatError(version)
    manifest = msgspec.json.decode(text, type=Manifest)
    contents = msgspec.json.decode(text, type=_Contents)
    if archive.read(SEAL) != _sha256(text).encode():
        raise ValueError(f"{MANIFEST} has changed since it was written")
    if sorted(archive.namelist()) != sorted([MANIFEST, SEAL, *contents.members]):
        raise ValueError("its members are not those that the manifest lists")
    members = {
        name: _read_member(archive, name, sha256, keep=keep_weights or name != WEIGHTS)
        for name, sha256 in contents.members.items()
    }
    shape = (len(contents.self_test_scores), manifest.geometry.height, manifest.geometry.width, 3)
    return Model(
        manifest=manifest,
        graph=members[GRAPH],
        locator={
            name.removeprefix(LOCATOR): data for name, data in members.items() if name.startswith(LOCATOR)
        },
        self_test=SelfTest(np.frombuffer(members[CROPS], np.uint8).reshape(shape), contents.self_test_scores),
        weights=members.get(WEIGHTS) or None,
    )


def _check_entries(archive: zipfile.ZipFile) -> None:
    entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"{MANIFEST} is over {MAX_MANIFEST_BYTES >> 20} MiB")
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise ValueError("a member is neither stored nor deflated")


def _read_member(archive: zipfile.ZipFile, name: str, sha256: str, *, keep: bool) -> bytes:
    data = archive.read(name) if keep else b""
    digest = hashlib.sha256(data)
    if not keep:
        with archive.open(name) as member:
            while block := member.read(1 << 20):
                digest.update(block)
    if digest.hexdigest() != sha256:
        raise ValueError(f"{name} has changed since it was written")
    return data


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

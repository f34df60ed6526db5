"""Reading and writing the ZIP that is a model file."""

import hashlib
import os
import re
import zipfile
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from pvedge._internal.files import StrPath, atomic_write
from pvedge._internal.zips import BOUNDED_METHODS, DAMAGE, read_member, unpacked_bytes
from pvedge.errors import ModelError, first_line
from pvedge.model.manifest import FORMAT_VERSION, Geometry, Manifest
from pvedge.model.migration import from_format_1
from pvedge.model.model import DetectorGraph, Model, SelfTest

MANIFEST = "manifest.json"
SEAL = "manifest.sha256"
GRAPH = "graph.onnx"
CROPS = "self-test.rgb"
WEIGHTS = "weights.safetensors"
MEASURES = "measures.onnx"
DETECTOR_GRAPH = "detector/graph.onnx"
DETECTOR_CROPS = "detector/self-test.rgb"
LOCATOR = "locator/"
_LOCATOR_GRAPH = re.compile(LOCATOR + "[a-z]+")

MAX_UNPACKED_BYTES = 4 << 30
MAX_MANIFEST_BYTES = 512 << 20
# A model is stored as it is, and zipping it again hardly halves it.
FREE_INFLATION_BYTES = 64 << 20
MAX_INFLATION_RATIO = 10


class _Version(Struct):
    format_version: Annotated[int, Meta(ge=1)]


class _Contents(Struct):
    """The manifest's keys that describe the archive and not the model."""

    members: dict[str, str]
    self_test_scores: Annotated[tuple[float, ...], Meta(min_length=1)]
    detector_self_test_scores: tuple[float, ...] = ()


def save_model(model: Model, path: StrPath) -> None:
    """Write `model` to `path`, whole or not at all. The same model always gives the same bytes."""
    members = {GRAPH: model.graph, CROPS: model.self_test.crops.tobytes()}
    members |= {LOCATOR + name: graph for name, graph in model.locator.items()}
    if model.weights is not None:
        members[WEIGHTS] = model.weights
    if model.measures is not None:
        members[MEASURES] = model.measures
    if model.detector:
        members |= {
            DETECTOR_GRAPH: model.detector.graph,
            DETECTOR_CROPS: model.detector.self_test.crops.tobytes(),
        }
    scores = (model.self_test.scores, model.detector.self_test.scores if model.detector else ())
    if not np.isfinite(np.concatenate(scores)).all():
        raise ModelError(f"{path} was not written: the model's scores are not finite; make it again")
    contents = _Contents({name: _sha256(data) for name, data in members.items()}, *scores)
    parts = (_Version(FORMAT_VERSION), contents, model.manifest)
    fields = {key: value for part in parts for key, value in msgspec.structs.asdict(part).items()}
    manifest = msgspec.json.format(msgspec.json.encode(fields), indent=1)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in {MANIFEST: manifest, SEAL: _sha256(manifest).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data)


def load_model(path: StrPath, *, weights: bool = True) -> Model:
    """Read a model file and check every byte of it. `weights=False` checks the weights but drops them.

    A model of format 1 is given the embedded locator. Its file stays as it is.
    """
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise ModelError(f"no model file at {path}: name a .pvedge file, as `pvedge teach` or `train` writes")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, Path(path).stat().st_size)
            return _read(archive, weights)
    except _NewerFormatError as error:
        raise ModelError(
            f"{path} has format version {error}, and this pvedge reads up to {FORMAT_VERSION}: upgrade pvedge"
        ) from None
    except PermissionError as error:
        raise ModelError(f"{path} may not be read: check its permissions") from error
    except (*DAMAGE, KeyError, msgspec.DecodeError) as error:
        cause = error.args[0] if isinstance(error, KeyError) else first_line(error)[:200]
        raise ModelError(
            f"{path} is damaged, edited or not a pvedge model ({cause}): copy or make it again"
        ) from error


class _NewerFormatError(Exception):
    pass


def _check_sizes(archive: zipfile.ZipFile, file_bytes: int) -> None:
    limit = min(max(FREE_INFLATION_BYTES, MAX_INFLATION_RATIO * file_bytes), MAX_UNPACKED_BYTES)
    if unpacked_bytes(archive) > limit:
        raise ValueError(f"it inflates past the limit of {limit >> 20} MiB for a file of its size")
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"{MANIFEST} is over {MAX_MANIFEST_BYTES >> 20} MiB")
    if any(entry.compress_type not in BOUNDED_METHODS for entry in archive.infolist()):
        raise ValueError("a member is neither stored nor deflated")


def _read(archive: zipfile.ZipFile, keep_weights: bool) -> Model:
    text, version = _sealed_manifest(archive)
    manifest = msgspec.json.decode(text, type=Manifest)
    contents = msgspec.json.decode(text, type=_Contents)
    _check_names(archive, contents)
    members = {
        name: _checked_member(archive, name, sha256, keep=keep_weights or name != WEIGHTS)
        for name, sha256 in contents.members.items()
    }
    locator = {name.removeprefix(LOCATOR): data for name, data in members.items() if name.startswith(LOCATOR)}
    graphs = (data for name, data in members.items() if name.endswith(".onnx"))
    if any(map(has_external_data, (*graphs, *locator.values()))):
        raise ValueError("a graph takes its weights from another file")
    self_test, detector = _self_test(members[CROPS], contents.self_test_scores, manifest.geometry), None
    if manifest.detector:
        crops, scores = members[DETECTOR_CROPS], contents.detector_self_test_scores
        detector = DetectorGraph(
            members[DETECTOR_GRAPH], _self_test(crops, scores, manifest.detector.geometry)
        )
    weights = members.get(WEIGHTS) or None
    model = Model(manifest, members[GRAPH], locator, self_test, weights, members.get(MEASURES), detector)
    return from_format_1(model, text) if version == 1 else model


def _self_test(crops: bytes, scores: tuple[float, ...], geometry: Geometry) -> SelfTest:
    if not scores:
        raise ValueError("a graph has no self-test")
    shape = (len(scores), geometry.height, geometry.width, 3)
    return SelfTest(np.frombuffer(crops, np.uint8).reshape(shape), scores)


def _sealed_manifest(archive: zipfile.ZipFile) -> tuple[bytes, int]:
    """Its text and its format version."""
    text = read_member(archive, archive.getinfo(MANIFEST))
    version = msgspec.json.decode(text, type=_Version).format_version
    if version > FORMAT_VERSION:
        raise _NewerFormatError(version)
    if read_member(archive, archive.getinfo(SEAL)) != _sha256(text).encode():
        raise ValueError(f"{MANIFEST} has changed since it was written")
    return text, version


def _check_names(archive: zipfile.ZipFile, contents: _Contents) -> None:
    if sorted(archive.namelist()) != sorted([MANIFEST, SEAL, *contents.members]):
        raise ValueError("its members are not those that the manifest lists")
    known = (GRAPH, CROPS, WEIGHTS, MEASURES, DETECTOR_GRAPH, DETECTOR_CROPS)
    for name in contents.members:
        if name not in known and not _LOCATOR_GRAPH.fullmatch(name):
            raise ValueError(f"{name!r} does not belong in it")
    if not {GRAPH, CROPS} <= contents.members.keys():
        raise ValueError(f"it lacks {GRAPH} or {CROPS}")


def _checked_member(archive: zipfile.ZipFile, name: str, sha256: str, *, keep: bool) -> bytes:
    data = read_member(archive, archive.getinfo(name)) if keep else b""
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


def has_external_data(graph: bytes) -> bool:
    """Runtimes would read such weights from the working folder."""
    if b"location" not in graph:  # The key that names the file. Importing onnx would slow every start.
        return False
    import onnx
    from google.protobuf.message import DecodeError, Message

    def reaches_out(part: Any) -> bool:
        if isinstance(part, onnx.TensorProto):
            return bool(part.external_data)
        if isinstance(part, Message):
            return any(reaches_out(value) for field, value in part.ListFields() if field.message_type)
        return any(map(reaches_out, part))

    try:
        return reaches_out(onnx.load_from_string(graph))
    except DecodeError as error:
        raise ValueError("a graph is not ONNX") from error

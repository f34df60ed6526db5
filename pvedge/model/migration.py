"""Bringing a model of format 1 to the current format, in memory."""

import hashlib
from dataclasses import replace

import msgspec
from msgspec import Struct

from pvedge.model.embedded import embedded_graphs
from pvedge.model.evidence import Evidence, Migration
from pvedge.model.model import Model


class _Geometry(Struct):
    width: int
    height: int
    framing: str
    margin: float
    squareness: float = 0.0


class _Thresholds(Struct):
    defective: float
    review: float


class _Format1(Struct):
    """What format 1's digest covers. It is apart from `Manifest`, whose new fields would change that."""

    precision: str
    geometry: _Geometry
    limits: dict[str, float]
    thresholds: _Thresholds
    recheck_margin: float | None = None
    evidence: tuple[Evidence, ...] = ()


def from_format_1(stored: Model, manifest_json: bytes) -> Model:
    """The model with the embedded locator, and with its evidence set apart as measured with another.

    Args:
        stored: The model as its file holds it.
        manifest_json: The file's `manifest.json`.
    """
    fields = msgspec.json.decode(manifest_json, type=_Format1)
    source_digest = _format_1_digest(stored, fields)
    manifest = msgspec.structs.replace(stored.manifest, evidence=())
    model = replace(stored, manifest=manifest, locator=embedded_graphs())
    migration = Migration(
        source_format=1,
        source_digest=source_digest,
        digest=model.digest,
        evidence=tuple(each for each in fields.evidence if each.digest == source_digest),
    )
    return replace(model, manifest=msgspec.structs.replace(manifest, migration=migration))


def _format_1_digest(stored: Model, fields: _Format1) -> str:
    graphs = (stored.graph, *(stored.locator[name] for name in sorted(stored.locator)))
    hashes = [hashlib.sha256(graph).hexdigest() for graph in graphs]
    rules = (fields.geometry, fields.limits, fields.thresholds.defective, fields.thresholds.review)
    margin = () if fields.recheck_margin is None else (fields.recheck_margin,)
    deciders = (hashes, fields.precision, *rules, *margin)
    return hashlib.sha256(msgspec.json.encode(deciders, order="sorted")).hexdigest()

"""What a model holds, and what this machine can run."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from pvedge._internal.files import StrPath
from pvedge.backends import BACKENDS, obstacle
from pvedge.model import Manifest, library_versions, load_model
from pvedge.model.operating_range import OperatingRange
from pvedge.model.training import Rows
from pvedge.results.judging.baseline_range import operating_range_of

_FRAMINGS = {
    "upright": "made from cropped photos",
    "stretched": "tablet laid level and stretched to fill",
    "fitted": "tablet laid level, the table blacked out",
}


@dataclass(frozen=True)
class Description:
    """`backends` gives None for each that can run here (the model, if one was given), else the reason."""

    backends: dict[str, str | None]
    model: str | None = None
    digest: str | None = None
    manifest: Manifest | None = None
    operating_range: OperatingRange | None = None
    """The one in force: the manifest's, or an estimate for a model of format 1."""

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        if self.manifest:
            yield "model", f"{self.model} ({self.manifest.kind}, {self.manifest.precision})"
            yield "digest", str(self.digest)
            yield from _manifest_rows(self.manifest, self.operating_range)
        else:
            yield "pvedge", library_versions()["pvedge"]
        for name, reason in self.backends.items():
            yield f"backend {name}", reason.removeprefix(f"{name} cannot run: ") if reason else "ready"

    def to_json(self) -> dict[str, Any]:
        """The description as `--json` prints it. Seen photos are counted, not listed."""
        if self.manifest is None:
            return {**library_versions(), "backends": self.backends}
        fields = msgspec.to_builtins(
            msgspec.structs.replace(self.manifest, seen=(), operating_range=self.operating_range)
        )
        known = {"model": self.model, "digest": self.digest, **fields, "seen": len(self.manifest.seen)}
        return known | {"backends": self.backends}


def describe(model: StrPath | None = None) -> Description:
    """Tell what a model file holds, and which backends work on this machine.

    Args:
        model: The model file, every byte of which is checked. Without one, only the backends are described.

    Returns:
        The manifest, the digest, the operating range, and why each backend cannot run, if it cannot.

    Raises:
        ModelError: The file is missing, damaged or too new.

    Example:
        >>> print(dict(pvedge.describe("aspirin.pvedge").rows()))
    """
    if model is None:
        return Description({name: obstacle(name) for name in BACKENDS})
    loaded = load_model(model)
    backends = {name: obstacle(name, loaded) for name in BACKENDS}
    return Description(backends, os.fspath(model), loaded.digest, loaded.manifest, operating_range_of(loaded))


def _manifest_rows(manifest: Manifest, limits: OperatingRange | None) -> Iterator[tuple[str, str]]:
    geometry = manifest.geometry
    if manifest.migration:
        yield from manifest.migration.rows()
    if manifest.labels:
        yield "labels", ", ".join(manifest.labels)
    yield "crop", f"{geometry.width} x {geometry.height} px; {_FRAMINGS[geometry.framing]}"
    records = (manifest.network, manifest.training, manifest.teaching, manifest.optimization)
    for record in (manifest.thresholds, *records, manifest.rig, manifest.baseline, manifest.detector, limits):
        if record:
            yield from record.rows()
    yield from manifest.limits.rows()
    if manifest.kind == "trained" and not manifest.detector:
        yield "product check", "none: another product can come out normal"
    if not limits:
        yield "operating range", "none: a dim, soft or distant picture can come out normal"
    for evidence in manifest.evidence:
        yield from evidence.rows()
    if manifest.migration and manifest.migration.evidence:
        yield from manifest.migration.evidence_rows()
        if limits:
            yield "  note", "evidence that pvedge 0.1.0 recorded was measured without the operating range"
    elif not manifest.evidence:
        yield "evidence", "none: measure on unseen photos with `pvedge evaluate --record`"
    yield "made with", ", ".join(f"{name} {version}" for name, version in manifest.versions.items())

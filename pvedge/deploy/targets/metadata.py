"""What a program without pvedge needs to know to use an exported network."""

import msgspec

from pvedge.model import Model, library_versions

SIGNATURE = (
    "crops: N x height x width x 3, uint8 RGB, one tablet each, framed as `geometry` says. "
    "score: defective from thresholds.defective up, review from thresholds.review up, else normal; "
    "a score that is not finite is never normal. The score does not check the picture or the product."
)


def metadata(model: Model) -> dict[str, object]:
    """Plain values that JSON can hold."""
    manifest = model.manifest
    fields = {
        name: getattr(manifest, name) for name in ("kind", "labels", "geometry", "thresholds", "precision")
    }
    plain: dict[str, object] = msgspec.to_builtins(fields)
    return plain | {"signature": SIGNATURE, "digest": model.digest, "pvedge": library_versions()["pvedge"]}

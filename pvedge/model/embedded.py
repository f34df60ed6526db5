"""The locator that ships in the package."""

from importlib.resources import files

LOCATOR_GRAPHS = ("segmenter", "outliner", "selector", "surface")


def embedded_graphs() -> dict[str, bytes]:
    """The package's own locator as ONNX, by name."""
    folder = files("pvedge") / "locating"  # By path, as `pvedge.locating` imports this package.
    return {name: (folder / f"{name}.onnx").read_bytes() for name in LOCATOR_GRAPHS}

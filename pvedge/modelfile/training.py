"""What the manifest records about a trained classifier."""

from msgspec import Struct


class Network(Struct, frozen=True, kw_only=True):
    """What it takes to rebuild the torch network around the stored weights."""

    architecture: str
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class Training(Struct, frozen=True, kw_only=True):
    """How the classifier was trained, and how it did on the validation photos."""

    deviations: tuple[str, ...]
    """Each way in which the run differed from the PharmaVision protocol."""

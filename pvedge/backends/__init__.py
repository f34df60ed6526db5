"""The inference runtimes that run a model's graph. Each is imported only when it is asked for."""

from pvedge.backends.base import Backend, BackendInfo, Outputs
from pvedge.backends.opening import SELF_TEST_TOLERANCE, load_for_backend, open_backend
from pvedge.backends.registry import BACKENDS, Variant, needs_weights, obstacle, variants

__all__ = [
    "BACKENDS",
    "SELF_TEST_TOLERANCE",
    "Backend",
    "BackendInfo",
    "Outputs",
    "Variant",
    "load_for_backend",
    "needs_weights",
    "obstacle",
    "open_backend",
    "variants",
]

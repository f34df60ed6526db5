"""The engines that run a model's graph. Each is imported only when it is asked for."""

from pvedge.backends.base import Backend, BackendInfo, Outputs
from pvedge.backends.registry import BACKENDS, needs_weights, obstacle, open_backend

__all__ = ["BACKENDS", "Backend", "BackendInfo", "Outputs", "needs_weights", "obstacle", "open_backend"]

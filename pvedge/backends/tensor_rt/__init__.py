"""TensorRT 10.3 to 11. NVIDIA's packages are imported only by what needs a GPU."""

from contextlib import closing

from pvedge.backends.registry import backend_class
from pvedge.backends.tensor_rt.building import graph_obstacle
from pvedge.model import Model

__all__ = ["engine_bytes", "graph_obstacle"]


def engine_bytes(model: Model) -> bytes:
    """The serialised engine that the `tensorrt` backend runs on this GPU: cached, or built now."""
    backend_class("tensorrt", model)

    from pvedge.backends.tensor_rt.cuda import Gpu
    from pvedge.backends.tensor_rt.engine import load_engine

    with closing(Gpu()) as gpu, gpu.current():
        return load_engine(gpu, model)[1]

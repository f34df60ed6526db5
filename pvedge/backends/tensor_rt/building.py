"""From a graph to an engine. The build is strongly typed: every precision is the one in the graph."""

from typing import Any

from pvedge.backends.base import GPU_BATCH
from pvedge.backends.tensor_rt.messages import logger, required, take_cause
from pvedge.errors import BackendError


class Build:
    """A parsed graph and the settings to build it with. `trt` is the `tensorrt` module."""

    def __init__(self, trt: Any, graph: bytes) -> None:
        self._builder = trt.Builder(logger(trt))
        # The flag's number differs between versions.
        flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
        self._network = required(self._builder.create_network(flags), "start a build")
        self._parser = trt.OnnxParser(self._network, logger(trt))  # It owns the weights until the build ends.
        if not self._parser.parse(graph):
            cause = take_cause()
            if self._parser.num_errors:
                error = self._parser.get_error(0)
                cause = " ".join(f"{error.node_operator()} {error.desc()}".split())
            raise BackendError(
                f"TensorRT {trt.__version__} cannot read the graph ({cause}): "
                "upgrade it, or use another backend"
            )
        self.config = self._builder.create_builder_config()
        self.config.clear_flag(trt.BuilderFlag.TF32)  # On by default; it moves FP32 scores by about 1e-3.
        self.config.max_aux_streams = 0
        crops = self._network.get_input(0)
        one, most = ((count, *tuple(crops.shape)[1:]) for count in (1, GPU_BATCH))
        profile = self._builder.create_optimization_profile()
        profile.set_shape(crops.name, one, one, most)
        self.config.add_optimization_profile(profile)

    def run(self, timings: bytes = b"") -> tuple[bytes, bytes]:
        """The engine, and the timing cache `timings` with this build's measurements added."""
        cache = self.config.create_timing_cache(timings)
        if cache is None or not self.config.set_timing_cache(cache, False):
            take_cause()
            cache = self.config.create_timing_cache(b"")
            self.config.set_timing_cache(cache, False)
        engine = required(
            self._builder.build_serialized_network(self._network, self.config), "build an engine"
        )
        return bytes(engine), bytes(self.config.get_timing_cache().serialize())

"""From a torch network to one self-contained ONNX graph."""

import io
import warnings

import onnx
import torch

from pvedge.errors import ModelError, first_line
from pvedge.networks.scorer import Scorer

OPSET = 17  # The first with LayerNormalization; its IR version, 8, suits ONNX Runtime 1.20 and TensorRT 10.3.
OUTPUTS = ("score", "heat", "probabilities")


def export_graph(scorer: Scorer) -> bytes:
    """The graph of a scorer on the CPU, for batches of any size. The same weights give the same bytes."""
    width, height = scorer.classifier.size
    example = torch.zeros(2, height, width, 3, dtype=torch.uint8)
    file = io.BytesIO()
    try:
        # The tracing exporter is many times faster than torch.export's, and writes no source paths. It
        # warns of every Python number that it freezes; callers compare the graph with torch instead.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                scorer,
                (example,),
                file,  # type: ignore[arg-type]
                dynamo=False,
                keep_initializers_as_inputs=True,
                opset_version=OPSET,
                input_names=["crops"],
                output_names=list(OUTPUTS),
                dynamic_axes={name: {0: "batch"} for name in ("crops", *OUTPUTS)},
            )
    except Exception as error:  # The exporter passes on whatever the network raises.
        raise ModelError(
            f"{scorer.classifier.network.architecture} cannot be exported to ONNX ({first_line(error)}): "
            "choose another architecture"
        ) from error
    graph = onnx.load_from_string(file.getvalue())
    # Weights were exported as inputs only so that equal ones are not merged through Identity nodes,
    # which would stand before the Cast and hide the weights from quantisers.
    del graph.graph.input[1:]
    with torch.no_grad():
        examples = scorer(example[:1])
    # Shape inference gives up on some networks, and a device's runtime sizes its buffers from these.
    for output, value in zip(graph.graph.output, examples, strict=True):
        shape = ["batch", *value.shape[1:]]
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, shape))
    return bytes(graph.SerializeToString())

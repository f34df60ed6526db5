"""x86 without VNNI adds two products of a uint8 and a weight in 16 bits, which saturate past 2 x 255 x 64."""

MAX_WEIGHT = 64


def can_saturate(graph: bytes) -> bool:
    """Whether it has INT8 weights past `MAX_WEIGHT`, and so scores otherwise on x86 without VNNI."""
    import onnx  # Importing it would slow every start.

    tensors = onnx.load_from_string(graph).graph.initializer
    weights = (
        onnx.numpy_helper.to_array(each) for each in tensors if each.data_type == onnx.TensorProto.INT8
    )
    return any(((each < -MAX_WEIGHT) | (each > MAX_WEIGHT)).any() for each in weights)

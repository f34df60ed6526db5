"""Whether an ONNX graph keeps weights in other files, which no hash in the model would cover."""

from typing import Any


def has_external_data(graph: bytes) -> bool:
    """Runtimes would read such weights from the working folder."""
    if b"location" not in graph:  # The key that names the file. Importing onnx would slow every start.
        return False
    import onnx
    from google.protobuf.message import DecodeError, Message

    def reaches_out(part: Any) -> bool:
        if isinstance(part, onnx.TensorProto):
            return bool(part.external_data)
        if isinstance(part, Message):
            return any(reaches_out(value) for field, value in part.ListFields() if field.message_type)
        return any(map(reaches_out, part))

    try:
        return reaches_out(onnx.load_from_string(graph))
    except DecodeError as error:
        raise ValueError("a graph is not ONNX") from error

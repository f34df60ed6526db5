"""Holds a stand-in class to the real binding of the same name: its attributes and signatures."""

import re

import tensorrt_bindings as real

_PLAIN_TYPES = {
    "int": int,
    "SupportsInt": int,
    "bool": bool,
    "str": str,
    "buffer": bytes,
    "Buffer": bytes,
    "tuple": tuple,
    "list": list,
    "Dims": tuple | list | real.Dims,
}


class Mirror:
    """Names that start with an underscore are the stand-in's own. All others must be TensorRT's."""

    def __new__(cls, *arguments):
        if cls._made_by_callers:
            check_call(getattr(real, cls.__name__).__init__, arguments)
        return super().__new__(cls)

    _made_by_callers = False

    def __getattribute__(self, name):
        value = super().__getattribute__(name)
        if name.startswith("_"):
            return value
        original = getattr(getattr(real, type(self).__name__), name)
        assert isinstance(original, property) != callable(value), f"{name} is not used as TensorRT has it"
        if isinstance(original, property):
            return value
        return lambda *arguments: check_call(original, arguments) or value(*arguments)

    def __setattr__(self, name, value):
        if not name.startswith("_"):
            assert getattr(getattr(real, type(self).__name__), name).fset, f"{name} is read-only"
        super().__setattr__(name, value)


def check_call(method, arguments):
    """pybind11 writes each overload's signature into the docstring."""
    overloads = re.findall(rf"^(?:\d+\. )?{method.__name__}\(self: [^,)]+(.*)\) -> ", method.__doc__, re.M)
    assert any(_fits(overload, arguments) for overload in overloads), (method.__name__, overloads)


def _fits(overload, arguments):
    parameters = re.findall(r", \w+: (?:[\w.]+\.)?(\w+)( = )?", overload)
    if not sum(not default for _, default in parameters) <= len(arguments) <= len(parameters):
        return False
    return all(
        type(value).__name__ == kind or isinstance(value, _PLAIN_TYPES.get(kind) or getattr(real, kind, ()))
        for value, (kind, _) in zip(arguments, parameters, strict=False)
    )

"""Reads a `.pdiparams` file: tensors end to end, without names, in the order of their names."""

import math
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import scull

from ._json import refuse_foreign
from ._program import Value

# The numbers of VarType in Paddle's framework.proto.
_DTYPES = {
    0: "bool",
    1: "int16",
    2: "int32",
    3: "int64",
    4: "float16",
    5: "float32",
    6: "float64",
    20: "uint8",
    21: "int8",
    22: "bfloat16",
    23: "complex64",
    24: "complex128",
}


class _Reader:
    """A position in the file, and the parameter that is being read there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rest = memoryview(path.read_bytes())
        self.name = ""

    def error(self, problem: str) -> scull.ScullError:
        return scull.ScullError(f"{self.path} {problem}, at parameter '{self.name}'")

    def take(self, count: int) -> memoryview:
        if count > len(self.rest):
            raise self.error(f"is cut short: {len(self.rest)} bytes are left of {count} needed")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self, code: str) -> int:
        return int(struct.unpack(code, self.take(struct.calcsize(code)))[0])


def read_weights(path: Path, parameters: Mapping[str, Value]) -> dict[str, NDArray[Any]]:
    """Gives each of `parameters` as an array. bfloat16, which NumPy lacks, is widened exactly."""
    try:
        reader = _Reader(path)
    except FileNotFoundError:
        raise scull.ScullError(
            f"{path} is missing. It holds the program's {len(parameters)} parameters"
        ) from None
    # The format has no signature of its own.
    wanted = "the weights that paddle.jit.save writes"
    refuse_foreign(path, bytes(reader.rest[:4096]), wanted, "binary data")
    weights = {}
    for name in sorted(parameters):
        reader.name = name
        weights[name] = _tensor(reader, parameters[name])
    if len(reader.rest):
        raise scull.ScullError(
            f"{path} does not belong to this program: {len(reader.rest)} bytes follow its "
            f"{len(parameters)} parameters"
        )
    return weights


def _tensor(reader: _Reader, wanted: Value) -> NDArray[Any]:
    _check_version(reader)
    if reader.number("<Q"):
        raise reader.error("holds a tensor with LoD levels, which Scull does not read")
    _check_version(reader)
    found = _description(reader, reader.take(reader.number("<I")))
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape) or min((0, *found.shape)) < 0:
        raise reader.error(f"does not belong to this program: it holds {found}, not {wanted}")
    stored = np.dtype("uint16" if found.dtype == "bfloat16" else found.dtype).newbyteorder("<")
    data = reader.take(math.prod(found.shape) * stored.itemsize)
    array = np.frombuffer(data, stored).reshape(found.shape)
    if found.dtype == "bfloat16":
        return (array.astype(np.uint32).reshape(-1) << 16).view(np.float32).reshape(found.shape)
    return array.astype(found.dtype)


def _check_version(reader: _Reader) -> None:
    if version := reader.number("<I"):
        raise reader.error(
            f"is not from paddle.jit.save, or is newer than Scull: the tensor's format version is "
            f"{version}, not 0"
        )


def _description(reader: _Reader, message: memoryview) -> Value:
    """Decodes a TensorDesc, a protobuf message: the type is field 1, and each size is a field 2."""
    numbers = list(_varints(message))
    keys, fields = numbers[::2], numbers[1::2]
    if not fields or keys != [0x08] + [0x10] * (len(fields) - 1):
        raise reader.error("is damaged: cannot read the tensor's type and shape")
    return Value(tuple(fields[1:]), _DTYPES.get(fields[0], f"type {fields[0]}"))


def _varints(message: memoryview) -> Iterator[int]:
    number = shift = 0
    for byte in message:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80 or shift > 63:
            yield number
            number = shift = 0

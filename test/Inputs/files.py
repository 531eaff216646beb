"""Passes tensor files through scull-run unchanged."""

from pathlib import Path

import numpy as np
from harness import STORAGE, expect_failure, scull_run

DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def make_array(shape, dtype):
    """Random bits, so NaN payloads and subnormals are among them."""
    random = np.random.default_rng(0)
    if dtype == "?":
        return np.asarray(random.random(shape) < 0.5)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(random.bytes(size), dtype).reshape(shape)


def get_type(array):
    element = next(name for name, dtype in STORAGE.items() if array.dtype == dtype)
    return "tensor<" + "x".join([*map(str, array.shape), element]) + ">"


def copy(types, inputs, outputs):
    names = [f"%{index}" for index in range(len(types))]
    parameters = ", ".join(map(": ".join, zip(names, types, strict=True)))
    results = ", ".join(types)
    Path("copy.mlir").write_text(
        f"func.func @main({parameters}) -> ({results}) {{ return {', '.join(names)} : {results} }}"
    )
    flags = [f"--input={spec}" for spec in inputs] + [f"--output={spec}" for spec in outputs]
    return scull_run("copy.mlir", *flags)


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (actual, expected)
    assert actual.tobytes() == expected.tobytes(), (actual, expected)


def refuse(message, spec):
    Path("take.mlir").write_text("func.func @main(%x: tensor<2xf32>) { return }")
    expect_failure(f"cannot read '{spec}': {message}", "take.mlir", f"--input={spec}")

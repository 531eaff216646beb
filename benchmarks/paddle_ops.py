"""Builds examples/paddle_kernels.mlir as operators of Paddle, and races its built-in ones.

Run it with the Python of build/frameworks, and scull-compile on the PATH.
"""

import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from report import format_table
from runner import measure_seconds, warm_up
from worker import KEEP_MEMORY
from workloads import SIZES, Function, Shape

PROGRAM = Path(__file__).resolve().parents[1] / "examples/paddle_kernels.mlir"

BUILT_IN: dict[str, Function] = {
    "l1_norm": lambda x: paddle._C_ops.l1_norm(x).reshape([]),
    "renorm": lambda x: paddle.renorm(x, 2, 0, 1),
    "huber_loss": lambda x, y: paddle._C_ops.huber_loss(x, y, 1.0),
    "add_channel": lambda x, bias: x + bias.reshape([-1, 1, 1]),
    # Without the copy it would be a view.
    "transpose": lambda x: x.transpose([1, 0]).contiguous(),
    "colwise_sum": lambda x: x.sum(0),
    "rowwise_sum": lambda x: x.sum(1),
}


def install(name: str, folder: Path) -> Any:
    sources = folder / f"{name}_sources"
    flags = [f"--entry={name}", "--emit=paddle-op", f"-o={sources}"]
    subprocess.run(["scull-compile", PROGRAM, *flags], check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    site = folder / f"{name}_site"
    subprocess.run([*pip, "--no-build-isolation", f"--target={site}", sources], check=True)
    sys.path.insert(0, str(site))
    return getattr(importlib.import_module(name), name)


def get_shapes(name: str, matrix: Shape) -> list[Shape]:
    rows, columns = matrix
    if name == "add_channel":
        return [(rows // 16, 64, 16, columns // 64), (64,)]
    return [matrix] * BUILT_IN[name].__code__.co_argcount


def with_gradients(op: Function, inputs: list[Any]) -> Callable[..., list[Any]]:
    seed = paddle.linspace(-1, 2, op(*inputs).size).reshape(op(*inputs).shape)

    def step(*inputs: Any) -> list[Any]:
        result = op(*inputs)
        return [result, *paddle.grad(result, inputs, seed)]

    return step


def measure(name: str, op: Function, matrix: Shape) -> Iterator[str]:
    paddle.seed(0)
    inputs = [paddle.randn(shape) for shape in get_shapes(name, matrix)]
    for x in inputs:
        x.stop_gradient = False
    forwards = op, BUILT_IN[name]
    steps = [with_gradients(each, inputs) for each in forwards]
    for ours, theirs in zip(*(step(*inputs) for step in steps), strict=True):
        # Paddle's long sums go from left to right, in f32.
        assert ours.shape == theirs.shape, name
        assert np.linalg.norm(ours - theirs) <= 1e-3 * np.linalg.norm(theirs), name
    for function in *forwards, *steps:
        warm_up(function, inputs)
        yield f"{measure_seconds(function, inputs) * 1e6:,.0f}"


def main() -> None:
    if not KEEP_MEMORY.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | KEEP_MEMORY)
    with tempfile.TemporaryDirectory() as folder:
        ops = {name: install(name, Path(folder)) for name in sys.argv[1:] or BUILT_IN}
    for size, matrix in SIZES.items():
        header = [f"{size} (µs)", "Scull", "Paddle", "Scull, with gradients", "Paddle"]
        print(format_table(header, ([name, *measure(name, ops[name], matrix)] for name in ops)))


if __name__ == "__main__":
    main()

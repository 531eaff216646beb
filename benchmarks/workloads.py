"""What is timed. A function is written once, in terms of `op`: one system's `Operations`."""

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Shape = tuple[int, ...]
Function = Callable[..., Any]

SIZES = {"small": (64, 256), "medium": (512, 1024), "large": (4096, 4096)}


def get_dtype(name: str) -> Any:
    """Only bf16 needs ml_dtypes, which the machine that runs gpu.py may lack."""
    if name == "bf16":
        return importlib.import_module("ml_dtypes").bfloat16
    return np.dtype(f"{name[0]}{int(name[1:]) // 8}")


@dataclass(frozen=True)
class Case:
    """One row of a table. Its function can be pickled."""

    group: str
    name: str
    function: Function
    shapes: tuple[Shape, ...]
    dtype: str = "f32"
    # Whether Scull runs the code that serves all sizes. The peers still get static ones.
    is_size_generic: bool = False

    @property
    def elements(self) -> int:
        return max(map(math.prod, self.shapes))

    def make_inputs(self, draw: int = 0) -> list[Any]:
        inputs = []
        for slot, shape in enumerate(self.shapes):
            values = np.resize(np.roll(_get_normals(slot), 1009 * draw * (slot + 1)), shape)
            inputs.append(
                (values * 100 if "i" in self.dtype else values).astype(get_dtype(self.dtype))
            )
        return inputs


@functools.cache
def _get_normals(slot: int) -> Any:
    """Larger inputs repeat these. The count is a prime, so no two rows are the same."""
    return np.random.default_rng(slot).standard_normal(2_097_169, np.float32)


def l1_norm(op: Any, x: Any) -> Any:
    return op.l1_norm(x)


def l1_norm_and_grad(op: Any, x: Any) -> Any:
    return op.value_and_grad(op.l1_norm, x)


def huber_loss(op: Any, x: Any, y: Any) -> Any:
    return op.huber(x, y)


def add(op: Any, x: Any, y: Any) -> Any:
    return x + y


def total(op: Any, x: Any, axis: int | Shape) -> Any:
    return op.sum(x, axis)


def rowwise_mean(op: Any, x: Any) -> Any:
    return op.mean(x, 1)


def renorm(op: Any, x: Any, axis: int) -> Any:
    return op.renorm(x, axis)


def transpose(op: Any, x: Any, order: Shape) -> Any:
    return op.transpose(x, order)


def regression_step(op: Any, x: Any, b: Any, y: Any) -> Any:
    def loss(x: Any, b: Any) -> Any:
        return op.mean(op.huber(x + b, y)) + 1e-4 * op.l1_norm(x)

    return op.value_and_grad(loss, x, b)


def max_norm_update(op: Any, w: Any, d: Any) -> Any:
    return op.renorm(w - 0.1 * (d + 1e-4 * op.sign(w)), 0)


def renorm_step(op: Any, x: Any, t: Any) -> Any:
    return op.value_and_grad(lambda x: op.sum(op.renorm(x, 0) * t), x)


def gradient_penalty(op: Any, x: Any, t: Any) -> Any:
    def penalty(x: Any) -> Any:
        dx = op.inner_grad(lambda x: op.sum(op.renorm(x, 0) * t), x)
        return op.sum(dx * dx)

    return op.value_and_grad(penalty, x)


def layer_norm_step(op: Any, x: Any, g: Any, b: Any, t: Any) -> Any:
    return op.value_and_grad(lambda *xs: op.sum(op.layer_norm(*xs) * t), x, g, b)


def softmax_loss_step(op: Any, x: Any, t: Any) -> Any:
    return op.value_and_grad(lambda x: -op.sum(op.log_softmax(x) * t), x)


def bias_gelu_step(op: Any, x: Any, b: Any, t: Any) -> Any:
    return op.value_and_grad(lambda x, b: op.sum(op.gelu(x + b) * t), x, b)


def residual_rms_norm(op: Any, x: Any, y: Any, g: Any) -> Any:
    h = x + y
    return h, op.rms_norm(h, g)


# Each one's inputs: m is a matrix, and r is one row.
GRAPHS: dict[Function, str] = {
    regression_step: "mrm",
    max_norm_update: "mm",
    renorm_step: "mm",
    gradient_penalty: "mm",
    layer_norm_step: "mrrm",
    softmax_loss_step: "mm",
    bias_gelu_step: "mrm",
    residual_rms_norm: "mmr",
}


def get_shapes(inputs: str, matrix: Shape) -> tuple[Shape, ...]:
    return tuple(matrix if kind == "m" else matrix[-1:] for kind in inputs)


def list_cases(size: str, matrix: Shape) -> Iterator[Case]:
    rows, columns = matrix
    images = rows // 16, 64, 16, columns // 64
    single_ops: list[tuple[str, Function, tuple[Shape, ...]]] = [
        ("l1_norm", l1_norm, (matrix,)),
        ("l1_norm_and_grad", l1_norm_and_grad, (matrix,)),
        ("huber_loss", huber_loss, (matrix, matrix)),
        ("add", add, (matrix, matrix)),
        ("add_channel", add, (images, (64, 1, 1))),
        ("add_grad_channel", functools.partial(total, axis=(0, 2, 3)), (images,)),
        ("renorm_rows", functools.partial(renorm, axis=0), (matrix,)),
        ("renorm_cols", functools.partial(renorm, axis=1), (matrix,)),
        ("transpose", functools.partial(transpose, order=(1, 0)), (matrix,)),
        ("nchw_to_nhwc", functools.partial(transpose, order=(0, 2, 3, 1)), (images,)),
        ("colwise_sum", functools.partial(total, axis=0), (matrix,)),
        ("rowwise_mean", rowwise_mean, (matrix,)),
    ]
    for name, function, shapes in single_ops:
        yield Case(f"{size} single ops", name, function, shapes)
    for function, inputs in GRAPHS.items():
        yield Case(f"{size} graphs", function.__name__, function, get_shapes(inputs, matrix))


TINY = Case("tiny", "add", add, ((4,), (4,)))

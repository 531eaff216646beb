"""Graphs of the race whose elements meet others than their own row: joins, slices and columns."""

from collections.abc import Iterator
from typing import Any

from workloads import Case, Function, Shape


def concat_16(op: Any, *parts: Any) -> Any:
    return op.concatenate([2 * part for part in parts], 1)


def heat_4_steps(op: Any, x: Any) -> Any:
    for _ in range(4):
        around = x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]
        x = 0.2 * x[1:-1, 1:-1] + 0.2 * around
    return x


def swiglu_step(op: Any, x: Any, t: Any) -> Any:
    def loss(x: Any) -> Any:
        gate, value = x[:, : t.shape[1]], x[:, t.shape[1] :]
        return op.sum(gate * op.sigmoid(gate) * value * t)

    return op.value_and_grad(loss, x)


def rope_step(op: Any, x: Any, cos: Any, sin: Any, t: Any) -> Any:
    def loss(x: Any) -> Any:
        half = x.shape[-1] // 2
        return op.sum((x * cos + op.concatenate([-x[..., half:], x[..., :half]], -1) * sin) * t)

    return op.value_and_grad(loss, x)


def total_variation_step(op: Any, x: Any, y: Any) -> Any:
    def loss(x: Any) -> Any:
        steps = op.l1_norm(x[1:] - x[:-1]) + op.l1_norm(x[:, 1:] - x[:, :-1])
        return op.sum((x - y) * (x - y)) + 0.1 * steps

    return op.value_and_grad(loss, x)


def batch_norm_step(op: Any, x: Any, g: Any, t: Any) -> Any:
    return op.value_and_grad(lambda x, g: op.sum(op.batch_norm(x, g) * t), x, g)


def middle_norm_step(op: Any, x: Any, t: Any) -> Any:
    def loss(x: Any) -> Any:
        centred = x - op.mean(x, 1, True)
        return op.sum(centred * op.rsqrt(op.mean(centred * centred, 1, True) + 1e-5) * t)

    return op.value_and_grad(loss, x)


def transposed_step(op: Any, x: Any, y: Any, t: Any) -> Any:
    return op.value_and_grad(lambda x: op.sum(op.softmax(x + y.T, -1) * t), x)


def list_cases(size: str, matrix: Shape) -> Iterator[Case]:
    rows, columns = matrix
    images, planes = (rows // 16, 64, 16, columns // 64), (rows // 32, 32, columns)
    groups: dict[str, list[tuple[str, Function, tuple[Shape, ...]]]] = {
        "slices and joins": [
            ("concat_16", concat_16, ((rows, columns // 16),) * 16),
            ("heat_4_steps", heat_4_steps, (matrix,)),
            ("swiglu_step", swiglu_step, (matrix, (rows, columns // 2))),
            ("rope_step", rope_step, (matrix,) * 4),
            ("total_variation_step", total_variation_step, (matrix, matrix)),
            ("column_norm_step", batch_norm_step, (matrix, (columns,), matrix)),
        ],
        "other axes": [
            ("batch_norm_step", batch_norm_step, (images, (64,), images)),
            ("middle_norm_step", middle_norm_step, (planes, planes)),
            ("transposed_step", transposed_step, (matrix, (columns, rows), matrix)),
        ],
    }
    for group, graphs in groups.items():
        for name, function, shapes in graphs:
            yield Case(f"{size} {group}", name, function, shapes)
